package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

// Given is a spec as it was submitted, encoded. It holds the values of env.
type Given []byte

const givenVersion = 1

type givenRecord struct {
	Version int      `json:"version"`
	Spec    api.Spec `json:"spec"`
}

// Given returns the spec that a rerun of the job would submit.
func (c *Checked) Given() Given {
	s := c.given
	for _, step := range stepsOf(&s) {
		step.Options = maps.Clone(step.Options)
		for key, value := range step.Options {
			step.Options[key] = plainValue(value)
		}
	}
	return task.Encode(givenRecord{givenVersion, s})
}

// SubmittedAs notes that the checked spec was made from another, which is the one to show and to run again.
func (c *Checked) SubmittedAs(s api.Spec) { c.given = s }

// plainValue returns an option's value as text, or as a list of texts. One item
// stands alone unless it holds a comma, which would then part it.
func plainValue(value any) any {
	list, ok := value.([]string)
	if !ok {
		if text, single := scalar(value); single {
			return text
		}
		_ = decoder{}.decode(value, &list, "") // Check has done so
	}
	if len(list) == 1 && !slices.Contains([]byte(list[0]), ',') {
		return list[0]
	}
	return list
}

// stepsOf returns the places of a spec's steps, which it makes its own to change.
func stepsOf(s *api.Spec) []*api.Step {
	s.Steps = slices.Clone(s.Steps)
	steps := []*api.Step{&s.Step}
	for i := range s.Steps {
		steps = append(steps, &s.Steps[i])
	}
	return steps
}

func (g Given) open(id string) (api.Spec, error) {
	var r givenRecord
	if len(g) == 0 {
		return r.Spec, api.Errorf(api.Conflict, "", "job %s was submitted by an earlier release of Drover, which kept no spec", id)
	} else if task.Decode(g, &r) != nil || r.Version != givenVersion {
		return r.Spec, api.Errorf(api.Conflict, "", "the spec of job %s is damaged, or of a later release", id)
	}
	return r.Spec, nil
}

// Shown returns the spec of a job of some client, with its values of env masked.
func (g Given) Shown(id, client string) (api.Spec, error) {
	s, err := g.open(id)
	if s.Transfer != nil {
		s.Transfer = &api.Transfer{Sender: Sender(client)}
	}
	return Masked(s), err
}

// Masked returns a spec with its values of env masked.
func Masked(s api.Spec) api.Spec {
	for _, step := range stepsOf(&s) {
		step.Env = maps.Clone(step.Env)
		for name := range step.Env {
			step.Env[name] = api.Masked
		}
	}
	return s
}

// Sender returns the [api.Transfer.Sender] of a client, from which its name cannot be told.
func Sender(client string) string {
	sum := sha256.Sum256([]byte(client))
	return hex.EncodeToString(sum[:16])
}

// Unmask returns a spec with the values of env that it leaves to the job of which it is a rerun.
func Unmask(s api.Spec, find func(id string) (Given, error)) (api.Spec, error) {
	id := s.RerunOf
	if id == "" {
		return s, nil
	}
	s.RerunOf = ""
	steps := stepsOf(&s)
	if !slices.ContainsFunc(steps, func(step *api.Step) bool { return maskedName(step.Env) != "" }) {
		return s, nil
	}
	given, err := find(id)
	if err != nil {
		return s, err
	}
	earlier, err := given.open(id)
	for i, step := range steps {
		values := earlier.Env
		if i > 0 {
			if values = nil; stepNamed(earlier.Steps, step.Name) >= 0 {
				values = earlier.Steps[stepNamed(earlier.Steps, step.Name)].Env
			}
		}
		step.Env = maps.Clone(step.Env)
		for name, value := range values {
			if step.Env[name] == api.Masked {
				step.Env[name] = value
			}
		}
	}
	return s, err
}

// maskedName returns the first variable whose value is masked, or "".
func maskedName(env map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] == api.Masked {
			return name
		}
	}
	return ""
}

// checkUnmasked keeps a spec that was printed from running with its masks for values.
func checkUnmasked(s api.Spec, steps []Step) error {
	for _, step := range steps {
		if name := maskedName(step.Env); name != "" && s.RerunOf == "" && step.Of == "" {
			return invalid(step.Field("env."+name), "its value is masked; give the value, or use drover job rerun")
		}
	}
	return nil
}
