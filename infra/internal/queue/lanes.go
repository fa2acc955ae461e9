package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

const (
	// maxLanes lifts JetStream's default of 1,000 consumers.
	maxLanes = 100_000
	// mendRest lets what has been made anew elect a leader before it is judged again.
	mendRest = 10 * time.Second

	// answersPerBeat is how many publications are answered. More would tell nothing new, at a message each.
	answersPerBeat = 100

	keepingLanes = "keep the lanes"
)

// lanes is one term's hold on the stream of tasks, in which each lane is a
// consumer. The journal knows every task, so any of it may be thrown away.
type lanes struct {
	*Conn
	ctx     context.Context
	answers string        // where the stream answers publications, or ""
	asking  *rate.Limiter // for answers
	stream  atomic.Pointer[jetstream.Stream]
	onDisk  atomic.Bool // NATS has no memory for the stream

	mu     sync.Mutex
	mended map[string]time.Time
}

func (l *lanes) taskSubject(lane string, posting uint64) string {
	return taskSubjects + l.laneToken(lane) + "." + strconv.FormatUint(posting, 10)
}

func (c *Conn) laneConsumer(lane string) string { return "lane-" + c.laneToken(lane) }

// openLanes empties the lanes. A leader goes on without them, since it alone can mend them.
func (c *Conn) openLanes(ctx context.Context) (*lanes, error) {
	l := &lanes{Conn: c, ctx: ctx, mended: map[string]time.Time{}, asking: rate.NewLimiter(rate.Every(c.Heartbeat/answersPerBeat), answersPerBeat)}
	stream, err := l.open()
	if err == nil && stream.CachedInfo().State.Msgs > 0 {
		err = stream.Purge(ctx)
	}
	if err = c.Note(keepingLanes, err); c.own != nil {
		return l, err
	}
	l.answers = c.nats.NewInbox()
	return l, c.listen(ctx, l.answers, l.answered)
}

// open returns the stream. If there is none, it makes the best that NATS allows.
func (l *lanes) open() (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: taskStream, Subjects: []string{taskSubjects + "*.*"}, Retention: jetstream.WorkQueuePolicy, MaxConsumers: maxLanes,
	}
	// On disk each task costs three syncs more.
	storages := []jetstream.StorageType{jetstream.MemoryStorage, jetstream.FileStorage}
	if l.onDisk.Load() {
		storages = storages[1:]
	}
	var err error
	// Older servers make no replicated stream while one of them is down.
	for _, config.Replicas = range []int{0, 1} {
		for _, config.Storage = range storages {
			var stream jetstream.Stream
			if stream, err = l.Stream(l.ctx, config); err == nil {
				l.stream.Store(&stream)
				return stream, nil
			}
			if cause := causeOf(err); cause != noMemory && cause != overLimit && cause != tooFew {
				return nil, err
			}
		}
	}
	return nil, err
}

// publish does not wait for the stream's answer. The scheduler notices a task that never starts.
func (l *lanes) publish(lane string, t *task.Task) error {
	m := &nats.Msg{Subject: l.taskSubject(lane, t.Posting), Data: task.Encode(t)}
	if l.asking.Allow() {
		m.Reply = l.answers
	}
	err := l.nats.PublishMsg(m)
	if errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	return nil
}

// answered takes the stream's answer to a task, which is empty if there is no stream to answer.
func (l *lanes) answered(m *nats.Msg) {
	if len(m.Data) == 0 {
		l.repair("open", func() error { _, err := l.open(); return err })
		return
	}
	var answer struct{ Error *jetstream.APIError }
	if json.Unmarshal(m.Data, &answer) != nil || answer.Error == nil {
		_ = l.Note(keepingLanes, nil)
		return
	}
	stream := l.stream.Load()
	if cause := causeOf(answer.Error); (cause == noMemory || cause == overLimit) && stream != nil && (*stream).CachedInfo().Config.Storage == jetstream.MemoryStorage {
		l.onDisk.Store(true)
		l.repair("move to disk", l.rebuild)
		return
	}
	_ = l.Note(keepingLanes, answer.Error)
}

func (l *lanes) withdraw(lane string, posting uint64) {
	go func() {
		if l.stream.Load() == nil {
			_, _ = l.open()
		}
		if stream := l.stream.Load(); stream != nil {
			_ = (*stream).Purge(l.ctx, jetstream.WithPurgeSubject(l.taskSubject(lane, posting)))
		}
	}()
}

// mend throws away a lane's consumer, which its workers make again, or the whole stream.
func (l *lanes) mend(m sched.Mend) {
	if m.All {
		l.repair("make all anew", l.rebuild)
		return
	}
	l.repair("make "+strconv.Quote(m.Lane)+" anew", func() error {
		_, err := l.open()
		if err == nil {
			err = l.js.DeleteConsumer(l.ctx, taskStream, l.laneConsumer(m.Lane))
		}
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil
		}
		return err
	})
}

func (l *lanes) rebuild() error {
	// A stream that is beyond answering is removed all the same.
	_ = l.js.DeleteStream(l.ctx, taskStream)
	_, err := l.open()
	return err
}

// repair does a repair in the background, unless it was done a moment ago.
func (l *lanes) repair(how string, do func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.mended[how]) < mendRest {
		return
	}
	l.mended[how] = time.Now()
	l.Log.Warn("mending the lanes", "how", how)
	go func() { _ = l.Note(keepingLanes, do()) }()
}
