package job

import (
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// A Plan is an [mr.Plan] as the journal holds it. Its encoding is a stored format.
type Plan struct {
	Stages     []Planned `json:"stages"`
	Loop       *loop     `json:"loop,omitempty"`
	Grows      bool      `json:"grows,omitempty"`
	Pure       bool      `json:"pure,omitempty"`
	Format     mr.Format `json:"format,omitempty"`
	Columns    []string  `json:"columns,omitempty"`
	Header     bool      `json:"header,omitempty"`
	PartPrefix string    `json:"part_prefix,omitempty"`
	OmitEmpty  bool      `json:"omit_empty,omitempty"`
}

// Planned is an [mr.Stage] as the journal holds it.
type Planned struct {
	Name       string       `json:"name"`
	Read       *read        `json:"read,omitempty"`
	From       []string     `json:"from,omitempty"`
	Side       []string     `json:"side,omitempty"`
	Tasks      int          `json:"tasks,omitempty"`
	Shares     []task.Share `json:"shares,omitempty"`
	Partitions int          `json:"partitions,omitempty"`
	Sends      bool         `json:"sends,omitempty"`
	Config     []byte       `json:"config,omitempty"`
	Memory     int64        `json:"memory,omitempty"`
}

type read struct {
	Inputs         []int         `json:"inputs,omitempty"`
	Files          []string      `json:"files,omitzero"`
	Binary         bool          `json:"binary,omitempty"`
	Digest         bool          `json:"digest,omitempty"`
	SplitBytes     int64         `json:"split_bytes,omitempty"`
	Sample         bool          `json:"sample,omitempty"`
	Scan           bool          `json:"scan,omitempty"`
	Aside          bool          `json:"aside,omitempty"`
	LinesPerSplit  int           `json:"lines_per_split,omitempty"`
	WholeUpTo      int64         `json:"whole_up_to,omitempty"`
	Glance         string        `json:"glance,omitempty"`
	OneFile        bool          `json:"one_file,omitempty"`
	SkipUnderscore bool          `json:"skip_underscore,omitempty"`
	Raw            bool          `json:"raw,omitempty"`
	Headers        bool          `json:"headers,omitempty"`
	Documents      *mr.Documents `json:"documents,omitempty"`
}

type loop struct {
	Stage     string `json:"stage"`
	Through   string `json:"through,omitempty"`
	Replaces  string `json:"replaces,omitempty"`
	MaxRounds int    `json:"max_rounds"`
	Counter   string `json:"counter,omitempty"`
	AtMost    int64  `json:"at_most,omitempty"`
}

// PlanOf converts from the SDK's form.
func PlanOf(p *mr.Plan) Plan {
	return Plan{
		Stages: convert(p.Stages, PlannedOf), Loop: (*loop)(p.Loop), Grows: p.Grow != nil, Pure: p.Pure,
		Format: p.Format, Columns: p.Columns, Header: p.Header, PartPrefix: p.PartPrefix, OmitEmpty: p.OmitEmpty,
	}
}

// SDK converts back, to a plan without code.
func (p *Plan) SDK() *mr.Plan {
	return &mr.Plan{
		Stages: convert(p.Stages, Planned.sdk), Loop: (*mr.Loop)(p.Loop), Pure: p.Pure,
		Format: p.Format, Columns: p.Columns, Header: p.Header, PartPrefix: p.PartPrefix, OmitEmpty: p.OmitEmpty,
	}
}

// PlannedOf converts from the SDK's form.
func PlannedOf(s mr.Stage) Planned {
	return Planned{
		Name: s.Name, Read: (*read)(s.Read), From: s.From, Side: s.Side, Tasks: s.Tasks, Shares: convert(s.Shares, task.ShareOf),
		Partitions: s.Partitions, Sends: s.Sends, Config: s.Config, Memory: s.Memory,
	}
}

func (s Planned) sdk() mr.Stage {
	return mr.Stage{
		Name: s.Name, Read: (*mr.Read)(s.Read), From: s.From, Side: s.Side, Tasks: s.Tasks, Shares: convert(s.Shares, task.Share.SDK),
		Partitions: s.Partitions, Sends: s.Sends, Config: s.Config, Memory: s.Memory,
	}
}

func convert[A, B any](list []A, each func(A) B) (converted []B) {
	for _, item := range list {
		converted = append(converted, each(item))
	}
	return converted
}
