package deploy

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/coordinator/api"
)

const (
	maxOutbox    = 1000
	maxErrorText = 2000
	messageLife  = 24 * time.Hour
	postTimeout  = 10 * time.Second
	postsAtOnce  = 8
)

// tell queues the message of a run's end, if one is wanted.
func (r *record) tell(ended api.Run) {
	if n := r.definition().Notify; n != nil && (len(n.When) == 0 || slices.Contains(n.When, ended.State)) {
		ended.Error = ended.Error[:min(len(ended.Error), maxErrorText)]
		r.Outbox = append(r.Outbox[max(len(r.Outbox)-maxOutbox+1, 0):], ended)
	}
}

// deliveryID is the same for each try of a message. A job that is resumed ends again, under another.
func deliveryID(m api.Run) string { return m.Job + "." + strconv.FormatInt(m.Ended.UnixMilli(), 10) }

// A mailer delivers a function's messages, each at least once.
type mailer struct {
	*keeper
	notify api.Notify
	tries  map[string]tries // by delivery
}

type tries struct {
	failures int
	next     time.Time
}

func (m *mailer) step(ctx context.Context, r *record) (wake time.Time, err error) {
	n := r.definition().Notify
	if n == nil || len(r.Outbox) == 0 {
		if m.tries = nil; len(r.Outbox) == 0 {
			return wake, nil
		}
		return wake, m.amend(ctx, r, func(r *record) { r.Outbox, r.Undelivered = nil, "" })
	}
	if m.tries == nil || n.URL != m.notify.URL || n.Secret != m.notify.Secret {
		m.tries, m.notify = map[string]tries{}, *n
	}
	var due []api.Run
	for _, message := range r.Outbox {
		if next := m.tries[deliveryID(message)].next; next.After(m.Now()) {
			wake = sooner(wake, next)
		} else if len(due) < postsAtOnce {
			due = append(due, message)
		}
	}
	if len(due) == 0 {
		return wake, nil
	}
	errs := make([]error, len(due))
	var posts errgroup.Group
	for i, message := range due {
		posts.Go(func() error {
			errs[i] = m.send(ctx, r, message)
			return errs[i]
		})
	}
	why := ""
	if failure := posts.Wait(); ctx.Err() != nil {
		return wake, ctx.Err()
	} else if failure != nil {
		why = failure.Error()
	}
	done := map[string]bool{}
	for i, message := range due {
		id := deliveryID(message)
		failures := m.tries[id].failures + 1
		m.tries[id] = tries{failures, m.Now().Add(backoff(failures, time.Second, 10*time.Minute))}
		if done[id] = errs[i] == nil || failures >= 10 && m.Now().Sub(message.Ended) > messageLife; done[id] && errs[i] != nil {
			m.Log.Warn("message given up", "function", r.Name, "job", message.Job, "error", errs[i])
		}
	}
	return m.Now(), m.amend(ctx, r, func(r *record) {
		r.Outbox = slices.DeleteFunc(r.Outbox, func(message api.Run) bool { return done[deliveryID(message)] })
		if why != "" || len(r.Outbox) == 0 {
			r.Undelivered = why
		}
	})
}

// A redirect would send the message where its deployer has not said.
var poster = &http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// send posts a message. Its errors leave out the URL, which may hold a secret.
func (m *mailer) send(ctx context.Context, r *record, message api.Run) error {
	key := r.Key
	if m.notify.Secret != "" {
		values, err := m.Secrets(ctx, []string{m.notify.Secret})
		if err != nil {
			return err
		}
		key = values[0]
	}
	body, _ := json.Marshal(message)
	stamp, mac := strconv.FormatInt(m.Now().Unix(), 10), hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "%s.%s", stamp, body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.notify.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL cannot be used")
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Drover-Delivery": {deliveryID(message)},
		"Drover-Timestamp": {stamp}, "Drover-Signature": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
	}
	response, err := poster.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	} else if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}
