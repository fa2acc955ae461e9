package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

// UploadOf returns the path on dfs:// of the copy of a client's location, under a transfer's key.
func UploadOf(key string, p Mention) string {
	return path.Join(files.UploadsFolder, key, digest(fmt.Sprint(p.Role, p.Location)), path.Base(p.Location))
}

// ResultOf returns the ticket under which a client awaits an output, the path on
// dfs:// where the job writes it, and that of the list of the files which an update leaves with the client.
func ResultOf(key, output string) (ticket, result, kept string) {
	ticket = key + digest(output)
	return ticket, path.Join(files.ResultsFolder, ticket, "output"), path.Join(files.ResultsFolder, ticket, "kept")
}

func digest(text string) string { return fmt.Sprintf("%016x", xxh3.HashString(text)) }

// PrintingTo returns the spec with a folder of this machine for what it prints.
func (c Checked) PrintingTo(ticket, folder string) *Checked {
	c.job.Steps = append([]Step(nil), c.job.Steps...)
	for i := range c.job.Steps {
		s := &c.job.Steps[i]
		if s.Output == files.Stdout {
			s.Given, s.Ticket = s.Output, ticket
		}
		s.relocate(func(p Mention) string {
			if p.Location == files.Stdout {
				return folder
			}
			return p.Location
		})
	}
	return &c
}

// ShownOutput returns the step's output as its user knows it.
func (s *Step) ShownOutput() string { return cmp.Or(s.Given, s.Output) }

// AsGiven returns the step with its client's locations in place of their copies.
func (s Step) AsGiven() Step {
	s.relocate(func(p Mention) string {
		if at, _ := s.Originals.Parse(p.Location); at.Origin.Path != "" {
			return at.String()
		}
		return p.Location
	})
	s.Output, s.Given, s.Ticket, s.Kept, s.Originals = cmp.Or(s.Given, s.Output), "", "", "", nil
	if format, _ := files.NamedFormat(s.Output); format != mr.Plain && s.Shape.Format != mr.Plain && !s.File {
		s.Output += "/"
	}
	return s
}

// useCopies puts the copies that a client has sent in place of its locations.
func (j *Job) useCopies(t *api.Transfer) {
	for i := range j.Steps {
		s := &j.Steps[i]
		s.Originals = files.Originals{}
		s.relocate(func(p Mention) string {
			if !IsLocal(p.Location) {
				return p.Location
			} else if p.Role == Output {
				ticket, result, kept := ResultOf(t.Key, p.Location)
				if s.Given, s.Ticket = p.Location, ticket; s.Update && !s.Feeds || s.Adds {
					s.Kept = "dfs://" + kept
				}
				if s.File {
					result = path.Join(result, path.Base(p.Location))
				}
				return "dfs://" + result
			} else if from, ok := s.Awaits[p.Location]; ok && p.Role != Input {
				return j.Steps[from].Output + strings.TrimPrefix(p.Location, j.Steps[from].Given)
			}
			to := UploadOf(t.Key, p)
			if sent, ok := t.Inputs[p.Location]; ok && p.Role == Input {
				s.Originals[to] = files.Original{Path: cmp.Or(sent.Folder, p.Location), Skipped: sent.Skipped}
			} else {
				s.Originals[path.Dir(to)] = files.Original{Path: path.Dir(p.Location)}
			}
			return "dfs://" + to
		})
		for _, from := range s.Needs() {
			if writer := &j.Steps[from]; path.IsAbs(writer.Given) {
				copied, original := strings.TrimPrefix(writer.Output, "dfs://"), writer.Given
				if writer.File {
					copied, original = path.Dir(copied), path.Dir(original)
				}
				s.Originals[copied] = files.Original{Path: original}
			}
		}
	}
}

// relocate replaces each of the step's locations. Until it returns, Awaits is as it was.
func (s *Step) relocate(move func(Mention) string) {
	inputs := s.Input
	s.Input = nil // some name steps
	r := relocator{move: func(p Mention) (string, error) { return move(p), nil }}
	s.Step = r.step(s.Step, s.Path)
	for i, in := range inputs {
		if s.From[i] < 0 {
			in = r.one(in, "", Input)
		}
		s.Input = append(s.Input, in)
	}
	if fn, err := s.Func(); err == nil {
		s.Settings = maps.Clone(s.Settings)
		for _, o := range fn.Options {
			if o.Type == mr.Location && s.Settings.Has(o.Name) {
				s.Settings[o.Name] = []string{r.one(s.Settings.String(o.Name), "", Option)}
			}
		}
	}
	if s.Awaits != nil {
		awaits := map[string]int{}
		for side, from := range s.Awaits {
			awaits[r.one(side, "", Shipped)] = from
		}
		s.Awaits = awaits
	}
}

// FormerTicket returns the ticket and the user's name of an output that a client
// of release 0.1.0 awaits, or nothing for any other output.
func FormerTicket(output string) (ticket, given string) {
	at, _ := files.Parse(output)
	if folder, ok := at.Within(files.ResultsFolder); ok {
		return path.Base(folder), cmp.Or(strings.TrimPrefix(at.Path, folder), files.Stdout)
	}
	if key := path.Base(at.Path); at.Kind == files.Local && strings.HasSuffix(at.Path, path.Join("/", key, files.OwnName, key)) {
		return key, files.Stdout
	}
	return "", ""
}
