package output

import (
	"errors"
	"io"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/task"
)

// part stages a part that holds "x", as one of some tasks does.
func (s *step) part(index, tasks int, folder string, spare bool) Result {
	staging, err := NewStaging(s.t.Context(), s.Access, s.out)
	s.Must(err)
	defer staging.Close(true)
	staging.Folder, staging.Spare = folder, spare
	s.Must(staging.CreatePart(index, tasks))
	_, err = io.WriteString(staging, "x")
	s.Must(errors.Join(err, staging.Keep()))
	list, err := staging.Finish()
	s.Must(err)
	return Result{Staged: task.Blob{Data: list}}
}

// commitTwice commits as a job does that is resumed at each point, and finds nothing to do again.
func (s *step) commitTwice(first *Reservation, results ...Result) {
	s.t.Helper()
	s.Must(first.Commit(s.t.Context(), results, true))
	for _, phase := range []Phase{Committing, Committed} {
		r := s.reserve(phase)
		audit, err := r.Audit(s.t.Context(), results)
		if s.Must(err); len(audit.Lost) > 0 || audit.Unmarked {
			s.t.Errorf("in phase %d: %+v", phase, audit)
		}
		s.Must(r.Commit(s.t.Context(), results, true))
	}
}

func TestAFileLeavesItsNeighboursAlone(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		folder := newStep(t, p, "i", "dir")
		p.Must(folder.reserve(Fresh).Commit(t.Context(), folder.stage("old"), true))
		s, rival := newStep(t, p, "j", "dir/x.csv"), newStep(t, p, "k", "dir/x.csv")
		s.out.File, rival.out.File = true, true
		r := s.reserve(Fresh)
		rival.refused(Fresh, "job j is writing")
		s.part(0, 1, "", false) // by an attempt that does not count
		result := s.part(0, 1, "", false)
		result.Rejects.Data = []byte("bad\n")
		s.commitTwice(r, result)
		folder.holds(contents{"part-r-00000": "old", "_SUCCESS": "", "x.csv": "x"})
		rival.refused(Resumed, "--overwrite")
	})
}

func TestPartitionsReplaceEarlierOnes(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		table := func(job string) (*step, *Reservation) {
			s := newStep(t, p, job, "out")
			s.out.PartPrefix, s.out.PartSuffix, s.out.Partitioned, s.out.Overwrite = "part-", ".csv", true, true
			return s, s.reserve(Fresh)
		}
		s, r := table("j")
		s.commitTwice(r, s.part(0, 3, "", true), s.part(1, 3, "a=1/b=1", false), s.part(2, 3, "a=2/b=1", false))
		s.holds(contents{"a=1/b=1/part-00001.csv": "x", "a=2/b=1/part-00002.csv": "x", "_SUCCESS": ""})

		s, r = table("k")
		s.commitTwice(r, s.part(0, 3, "", true), Result{})
		s.holds(contents{"part-00000.csv": "x", "_SUCCESS": ""})
		if _, kind, _ := p.Access.View().Stat(t.Context(), r.at.Join("a=1")); kind != files.Missing {
			t.Error("an emptied partition is left")
		}
	})
}
