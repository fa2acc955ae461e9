package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/drover/coordinator/internal/access"
)

// keepAlive is how often a quiet stream gets a comment, so that proxies leave
// it open.
const keepAlive = 15 * time.Second

func (s *server) eventRoute(routes huma.API) {
	op := access.AnyToken.On(get("watch-job", "/v1/jobs/{id}/events", "Follow a job"))
	op.Responses = map[string]*huma.Response{"200": {
		Description: "Server-sent events, until the job has ended. The data of a `status` event is a Job, and that of an `error` event, which ends the stream, an ErrorModel.",
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
	huma.Register(routes, op, func(_ context.Context, in *JobParam) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(c huma.Context) {
			r, w := humago.Unwrap(c)
			s.stream(r.Context(), w, in.ID)
		}}, nil
	})
}

// stream does without the library's sse package, which has sent a 200 before it
// knows whether the job exists.
func (s *server) stream(ctx context.Context, w http.ResponseWriter, id string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := s.watch(ctx, id)
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	for first := true; ; first = false {
		text := ": waiting\n\n"
		select {
		case <-quiet.C:
		case e, ok := <-events:
			if !ok {
				return
			}
			if p, failed := e.data.(*huma.ErrorModel); failed && first {
				refuse(w, p)
				return
			}
			data, _ := json.Marshal(e.data) // plain data
			text = fmt.Sprintf("event: %s\ndata: %s\n\n", e.name, data)
		}
		if _, err := fmt.Fprint(w, text); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

type event struct {
	name string
	data any
}

func (s *server) watch(ctx context.Context, id string) <-chan event {
	events := make(chan event)
	go func() {
		defer close(events)
		for job, err := range s.Service.Watch(ctx, id) {
			e := event{"status", job}
			if err != nil {
				e = event{"error", Problem(err)}
			}
			select {
			case events <- e:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events
}
