package task

import "time"

// An Attempt is one execution of a task. A redelivery is a new attempt.
type Attempt struct {
	ID      string `json:"id"`
	Task    ID     `json:"task"`
	Posting uint64 `json:"ticket"`
	Worker  string `json:"worker"`
	Host    string `json:"host"`
	Alone   bool   `json:"alone,omitempty"`
}

// An Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt.
const (
	Succeeded Outcome = "succeeded"
	// Failed attempts count towards --max-attempts.
	Failed Outcome = "failed"
	// Fatal is a failure that another attempt would repeat: a bad record, a
	// corrupt archive, an input that has changed.
	Fatal Outcome = "fatal"
	// Starved attempts could not read the output of Report.Missing.
	Starved Outcome = "starved"
	// Stalled attempts met an outage of storage, which is not the task's failure.
	Stalled Outcome = "stalled"
	// Returned attempts were handed back by a draining worker, or cancelled.
	Returned Outcome = "returned"
	// Lost is the coordinator's verdict on an attempt whose worker vanished.
	Lost Outcome = "lost"
)

// A Report ends an attempt. The worker publishes it durably, then acks the task.
type Report struct {
	Attempt Attempt       `json:"attempt"`
	Build   string        `json:"build,omitempty"` // as in its worker's heartbeats
	Outcome Outcome       `json:"outcome"`
	Error   string        `json:"error,omitempty"` // one line: the input, the position and the function's own words
	Words   string        `json:"words,omitempty"` // the same with its lines, if it is Fatal and the function has OwnErrors
	Took    time.Duration `json:"took"`
	Busy    time.Duration `json:"busy,omitempty"`   // the part of it that no other task could overlap
	Queued  time.Duration `json:"queued,omitempty"` // before it, on its worker, ready but for a slot
	Waited  time.Duration `json:"waited,omitempty"` // by a stalled attempt, at its end
	Log     Blob          `json:"log,omitzero"`

	// Missing is the task whose output could not be read, and MissingKey its Run.Key.
	Missing    ID     `json:"missing,omitzero"`
	MissingKey string `json:"missing_key,omitempty"`
	// SilentStore is set if that is because its store gave no answer, while others did.
	SilentStore string `json:"silent_store,omitempty"`

	Output   Run              `json:"output,omitzero"`
	Sizes    Sizes            `json:"sizes,omitempty"`   // of Output's partitions, if the stage is Measured
	Staged   Blob             `json:"staged,omitzero"`   // files for the output package to publish or discard
	Manifest Blob             `json:"manifest,omitzero"` // lines for _manifest.jsonl
	Rejects  Blob             `json:"rejects,omitzero"`  // lines for _rejects.jsonl
	Rejected int64            `json:"rejected,omitempty"`
	Counters map[string]int64 `json:"counters,omitempty"`

	// Transitions has a scan's result for each piece of the split.
	Transitions [][]uint8 `json:"transitions,omitempty"`
	// Part is for the cache, unless that has it already. Reused says that it is a copy of Task.Earlier.
	Part   *Part `json:"part,omitempty"`
	Reused bool  `json:"reused,omitempty"`
	// Marks is the result of a task that finds where to cut files by lines.
	Marks Blob `json:"marks,omitzero"`
	// Errand is an encoded blocks.Outcome, even if the attempt has stalled.
	Errand []byte `json:"errand,omitempty"`
	// Span is set if the split is a part of one file. Rejects then counts lines from its start.
	Span *Span `json:"span,omitempty"`
}

// A Part is what the cache knows of a task that wrote to a step's output. The file
// is the user's, and may be changed or removed at any time.
type Part struct {
	Data     []byte           `cbor:"1,keyasint,omitempty"` // the content, if it is small enough to do without Location
	Location string           `cbor:"2,keyasint,omitempty"`
	Packed   bool             `cbor:"3,keyasint,omitempty"`
	Size     int64            `cbor:"4,keyasint,omitempty"` // of the content, unpacked
	Sum      [16]byte         `cbor:"5,keyasint"`           // its XXH3-128
	Counters map[string]int64 `cbor:"6,keyasint,omitempty"`
}

// A Span is the range of a file that a task has read.
type Span struct {
	File   uint64 `cbor:"1,keyasint"` // a hash of its name
	Offset int64  `cbor:"2,keyasint,omitempty"`
	Length int64  `cbor:"3,keyasint,omitempty"`
	Lines  int64  `cbor:"4,keyasint,omitempty"` // that start in it; -1 if the function stopped early
	Split  Blob   `cbor:"5,keyasint,omitzero"`  // the task's, if it has rejects
}

// SharedLane serves the workers whose host has no store.
const SharedLane = ""

// A Heartbeat says that a worker is alive and what it is doing. It is sent at
// every interval, and at once when the worker starts, drains, leaves or is asked.
type Heartbeat struct {
	Worker   string `json:"worker"`
	Host     string `json:"host"`
	Lane     string `json:"lane"` // the host, if it has a store
	Slots    int    `json:"slots"`
	Memory   int64  `json:"memory"`
	Platform string `json:"platform"`        // GOOS-GOARCH
	Build    string `json:"build,omitempty"` // names the source that it was built from
	Draining bool   `json:"draining,omitempty"`
	Gone     bool   `json:"gone,omitempty"`

	// Misfit says why the worker's stores are not the cluster's, so that it takes no tasks.
	Misfit string `json:"misfit,omitempty"`

	// The queue sets these: how long the worker has been waiting for a task, and what keeps it from using the queue.
	Asking       time.Duration `json:"asking,omitempty"`
	QueueTrouble string        `json:"queue_trouble,omitempty"`

	// Running lists attempts from their start until their report is stored.
	Running []Attempt `json:"running,omitempty"`
	// Outages has, by attempt id, the trouble with storage that each is waiting out.
	Outages map[string]string `json:"outages,omitempty"`
	// Headway has, by attempt id, how far those that make documents have come.
	Headway map[string]Headway `json:"headway,omitempty"`
	// Broadcasts lists the stages whose broadcasts are kept for tasks yet to come.
	Broadcasts []StageID `json:"broadcasts,omitempty"`
}

// Headway is the pages that an attempt has made, and the bytes of its split that it is done with.
type Headway struct {
	Pages int64 `json:"pages,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
}

// An Order goes from the coordinator to a worker. Orders may be lost; the
// coordinator repeats them as long as heartbeats call for it.
type Order struct {
	Cancel []string      `json:"cancel,omitempty"` // attempt ids
	Rest   time.Duration `json:"rest,omitempty"`   // take no task for this long
	// Refused says why the worker is given no tasks.
	Refused string `json:"refused,omitempty"`
	Beat    bool   `json:"beat,omitempty"` // send a heartbeat now

	// Over lists stages that have no task left to run, if the worker has broadcasts or waiting tasks of them.
	Over []StageID `json:"over,omitempty"`

	// Log asks for the log so far of the attempt with this id, which goes to Answer.
	Log    string        `json:"log,omitempty"`
	Answer func(LiveLog) `json:"-"`
}

// A LiveLog is what an attempt has logged so far.
type LiveLog struct {
	Text []byte `json:"text,omitempty"`
	// Gone says that the worker no longer has the attempt. Its report has the log.
	Gone bool `json:"gone,omitempty"`
}
