package api

import "example.com/drover/functions/mr"

// A Plan is what a client says of an [mr.Plan], whose fields it mirrors.
type Plan struct {
	Stages     []PlanStage `json:"stages"`
	Loop       *PlanLoop   `json:"loop,omitempty"`
	Pure       bool        `json:"pure,omitempty"`
	Format     string      `json:"format,omitempty"`
	Columns    []string    `json:"columns,omitempty"`
	Header     bool        `json:"header,omitempty"`
	PartPrefix string      `json:"part_prefix,omitempty"`
	OmitEmpty  bool        `json:"omit_empty,omitempty"`
}

// A PlanStage mirrors [mr.Stage].
type PlanStage struct {
	Name       string      `json:"name"`
	Read       *PlanRead   `json:"read,omitempty"`
	From       []string    `json:"from,omitempty"`
	Side       []string    `json:"side,omitempty"`
	Tasks      int         `json:"tasks,omitempty"`
	Shares     []PlanShare `json:"shares,omitempty"`
	Partitions int         `json:"partitions,omitempty"`
	Sends      bool        `json:"sends,omitempty"`
	Memory     int64       `json:"memory,omitempty"`
}

// A PlanRead mirrors [mr.Read].
type PlanRead struct {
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

// A PlanShare mirrors [mr.Share].
type PlanShare struct {
	Partitions mr.Range            `json:"partitions"`
	Makers     map[string]mr.Range `json:"makers,omitempty"`
}

// A PlanLoop mirrors [mr.Loop].
type PlanLoop struct {
	Stage     string `json:"stage"`
	Through   string `json:"through,omitempty"`
	Replaces  string `json:"replaces,omitempty"`
	MaxRounds int    `json:"max_rounds"`
	Counter   string `json:"counter,omitempty"`
	AtMost    int64  `json:"at_most,omitempty"`
}

// PlanOf describes a plan.
func PlanOf(p *mr.Plan) Plan {
	plan := Plan{
		Loop: (*PlanLoop)(p.Loop), Pure: p.Pure, Format: string(p.Format), Columns: p.Columns,
		Header: p.Header, PartPrefix: p.PartPrefix, OmitEmpty: p.OmitEmpty,
	}
	for _, s := range p.Stages {
		stage := PlanStage{
			Name: s.Name, Read: (*PlanRead)(s.Read), From: s.From, Side: s.Side, Tasks: s.Tasks, Partitions: s.Partitions, Sends: s.Sends, Memory: s.Memory,
		}
		for _, share := range s.Shares {
			stage.Shares = append(stage.Shares, PlanShare(share))
		}
		plan.Stages = append(plan.Stages, stage)
	}
	return plan
}

// SDK returns the plan that is described, without code.
func (p *Plan) SDK() *mr.Plan {
	plan := &mr.Plan{
		Loop: (*mr.Loop)(p.Loop), Pure: p.Pure, Format: mr.Format(p.Format), Columns: p.Columns,
		Header: p.Header, PartPrefix: p.PartPrefix, OmitEmpty: p.OmitEmpty,
	}
	for _, s := range p.Stages {
		stage := mr.Stage{
			Name: s.Name, Read: (*mr.Read)(s.Read), From: s.From, Side: s.Side, Tasks: s.Tasks, Partitions: s.Partitions, Sends: s.Sends, Memory: s.Memory,
		}
		for _, share := range s.Shares {
			stage.Shares = append(stage.Shares, mr.Share(share))
		}
		plan.Stages = append(plan.Stages, stage)
	}
	return plan
}
