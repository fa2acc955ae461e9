// Package census has a plan for each part of the SDK that the docs of 0.1.0 show.
package census

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"example.com/drover/functions/mr"
)

// Function reads lines "farm animal head weight".
var Function = &mr.Function{
	Name:    "census",
	Summary: "Report on farms",
	Options: []mr.Option{
		{Name: "report", Type: mr.String, Required: true, Help: "which plan to run",
			Choices: []string{"totals", "heaviest", "keys", "shares", "halve", "files", "bind", "task", "fail"}},
		{Name: "top", Type: mr.Int, Default: "2"},
		{Name: "scale", Type: mr.Float, Default: "1.5"},
		{Name: "fatal", Type: mr.Bool},
		{Name: "tags", Type: mr.List},
		{Name: "note", Type: mr.Repeated},
	},
	Plan: func(s mr.Setup) (*mr.Plan, error) {
		switch s.Options.String("report") {
		case "totals":
			return totals.Plan(s)
		case "heaviest":
			return heaviest.Plan(s)
		case "keys":
			return keys(), nil
		case "shares":
			return shares(), nil
		case "halve":
			return halve(), nil
		case "files":
			return files(), nil
		case "bind":
			return bind(), nil
		case "task":
			return mr.MapReduce{Map: describe}.Plan(s)
		}
		return mr.MapReduce{Map: fail}.Plan(s)
	},
}

type herd struct {
	farm, animal, decimal []byte
	head                  int64
	weight                float64
}

// herds makes a Map that rejects the lines that are no herd.
func herds(fn func(*mr.Task, herd)) func(*mr.Task, []byte) error {
	return func(t *mr.Task, line []byte) error {
		var f [][]byte
		for word := range mr.Words(line) {
			f = append(f, word)
		}
		if len(f) != 4 {
			return mr.Bad("%d fields", len(f))
		}
		head, err := strconv.ParseInt(string(f[2]), 10, 64)
		weight, _ := strconv.ParseFloat(string(f[3]), 64)
		if err != nil {
			return mr.Bad("%q is no number", f[2])
		}
		t.Count("herds", 1)
		fn(t, herd{f[0], f[1], f[3], head, weight})
		return nil
	}
}

func read(name string, fn func(*mr.Task, herd)) mr.Stage {
	each := herds(fn)
	return mr.Stage{Name: name, Read: &mr.Read{}, Run: func(t *mr.Task) error {
		return t.Lines(func(line []byte) error { return each(t, line) })
	}}
}

var totals = mr.MapReduce{
	Map:       herds(func(t *mr.Task, h herd) { t.EmitInt(h.animal, h.head) }),
	Combine:   mr.WriteSum,
	Reduce:    mr.WriteSum,
	Partition: func(key []byte, n int) int { return len(key) % n },
	Pure:      true,
}

var heaviest = mr.MapReduce{
	Map: herds(func(t *mr.Task, h herd) {
		key := mr.AppendFloat(mr.AppendString(nil, h.animal), h.weight)
		mr.Reverse(key[len(key)-mr.IntSize:])
		t.Emit(key, h.farm)
	}),
	Group:   mr.FirstString,
	Ordered: true,
	Reduce: func(t *mr.Task, g *mr.Group) error {
		animal, _ := mr.CutString(g.Key)
		left := t.Options.Int("top")
		for key, farm := range g.Records() {
			if left--; left < 0 {
				break
			}
			weight := bytes.Clone(key[len(g.Key):])
			mr.Reverse(weight)
			t.Emit(animal, fmt.Appendf(nil, "%s %g", farm, mr.DecodeFloat(weight)))
		}
		return nil
	},
}

// keys orders the herds by exact weight, and those of one weight by size.
func keys() *mr.Plan {
	weigh := read("weigh", func(t *mr.Task, h herd) {
		t.Emit(mr.AppendInt(mr.AppendDecimal(nil, h.decimal), h.head), fmt.Appendf(nil, "%s %s", h.decimal, h.farm))
	})
	list := mr.Stage{Name: "list", From: []string{"weigh"}, Run: func(t *mr.Task) error {
		records := t.Records()
		for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
			t.Emit(fmt.Appendf(nil, "%s %d", value, mr.DecodeInt(key[len(key)-mr.IntSize:])), nil)
		}
		return records.Err()
	}}
	return &mr.Plan{Stages: append(mr.ByRange(weigh), list)}
}

// shares sets each farm's animals against the largest herd and against all.
func shares() *mr.Plan {
	const all = mr.Internal + "all"
	farms := read("farms", func(t *mr.Task, h herd) {
		t.EmitInt(h.farm, h.head)
		t.Count(all, h.head)
	})
	farms.Fold = mr.Sum
	largest := mr.Stage{Name: "largest", Read: &mr.Read{}, Memory: 8 << 20,
		Fold: &mr.Fold{Merge: func(acc, value []byte) []byte {
			return mr.AppendInt(acc[:0], max(mr.DecodeInt(acc), mr.DecodeInt(value)))
		}},
		Run: func(t *mr.Task) error {
			return t.Lines(func(line []byte) error {
				if f := bytes.Fields(line); len(f) == 4 {
					head, _ := strconv.ParseInt(string(f[2]), 10, 64)
					t.EmitInt([]byte("herd"), head)
				}
				return nil
			})
		}}
	write := mr.Stage{Name: "write", From: []string{"farms"}, Side: []string{"largest"}, Run: func(t *mr.Task) error {
		var most int64
		side := t.Side("largest")
		for _, value, ok := side.Next(); ok; _, value, ok = side.Next() {
			most = max(most, mr.DecodeInt(value))
		}
		return errors.Join(side.Err(), t.Groups(func(g *mr.Group) error {
			_, err := t.Write(fmt.Appendf(nil, "%s has %d of %d; the largest herd is %d\n", g.Key, g.Sum(), t.Totals[all], most))
			return err
		}))
	}}
	return &mr.Plan{Stages: []mr.Stage{farms, largest, write}}
}

// halve halves each kind of animal until none has over ten, and adds a newborn for each herd in every round.
func halve() *mr.Plan {
	births := read("births", func(t *mr.Task, h herd) { t.EmitInt(h.animal, 1) })
	start := read("start", func(t *mr.Task, h herd) { t.EmitInt(h.animal, h.head) })
	round := mr.Stage{Name: "round", From: []string{"births", "start"}, Run: mr.EachGroup(func(t *mr.Task, g *mr.Group) error {
		var head int64
		for value := range g.Values() {
			head += mr.DecodeInt(value)
		}
		if head/2 > 10 {
			t.Count("crowded", 1)
		}
		t.EmitInt(g.Key, head/2)
		return nil
	})}
	return &mr.Plan{
		Stages: []mr.Stage{births, start, round, {Name: "write", From: []string{"round"}, Run: mr.EachGroup(mr.WriteSum)}},
		Loop:   &mr.Loop{Stage: "round", MaxRounds: 20, Counter: "crowded", AtMost: 0},
	}
}

// files counts each file's lines, and shows that a key's values come in input order.
func files() *mr.Plan {
	count := func(t *mr.Task) error {
		return t.Pieces(func(p *mr.Piece) error {
			return p.Chunks(func(c mr.Chunk) error {
				for line := range bytes.Lines(c.Data) {
					t.Emit([]byte(filepath.Base(p.Path)), bytes.Fields(line)[0])
				}
				return nil
			})
		})
	}
	measure := func(t *mr.Task) error {
		return t.Chunks(func(c mr.Chunk) error {
			t.Count("bytes", int64(len(c.Data)))
			return nil
		})
	}
	list := func(t *mr.Task, g *mr.Group) error {
		var farms []byte
		for farm := range g.Values() {
			farms = append(append(farms, farm...), ' ')
		}
		t.Emit(g.Key, fmt.Appendf(farms, "of %d bytes in all", t.Totals["bytes"]))
		return nil
	}
	return &mr.Plan{Stages: []mr.Stage{
		{Name: "count", Read: &mr.Read{}, Run: count},
		{Name: "measure", Read: &mr.Read{}, Run: measure},
		{Name: "list", From: []string{"count", "measure"}, Tasks: 1, Run: mr.EachGroup(list)},
	}}
}

// bind makes a file of each input file, in capitals.
func bind() *mr.Plan {
	each := func(d *mr.Document) error {
		path, err := d.Local(0)
		if err != nil {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || bytes.Contains(text, []byte("many")) {
			return errors.Join(err, fmt.Errorf("%s is vague", d.Files[0].Name))
		}
		d.Pages, d.Repairs = bytes.Count(text, []byte("\n")), []string{"capitals"}
		_, err = d.Write(bytes.ToUpper(text))
		return err
	}
	return &mr.Plan{Stages: []mr.Stage{{
		Name: "bind",
		Read: &mr.Read{Documents: &mr.Documents{Match: []string{".txt"}, Ext: ".caps"}},
		Run:  func(t *mr.Task) error { return t.Documents(each) },
	}}}
}

// describe prints what a task has.
func describe(t *mr.Task, line []byte) error {
	if !bytes.HasPrefix(line, []byte("ash cow")) {
		return nil
	}
	side, sideErr := os.ReadFile(filepath.Join(t.Dir, "side.txt"))
	temp, tempErr := t.TempDir()
	_, logErr := fmt.Fprintln(t.Log(), "logged", string(line))
	o := t.Options
	t.Emit([]byte("options"), fmt.Appendf(nil, "%d %g %t %q %q %t",
		o.Int("top"), o.Float("scale"), o.Bool("fatal"), o.List("tags"), o.List("note"), o.Has("tags")))
	t.Emit([]byte("shipped"), bytes.TrimSpace(side))
	t.Emit([]byte("setting"), []byte(t.Getenv("SEASON")))
	t.Emit([]byte("budget"), strconv.AppendBool(nil, t.Memory > 0))
	if t.Getenv("PROCESS") != "" { // mrtest has no process of its own
		here, err := os.ReadFile("side.txt")
		packed, err2 := os.ReadFile("unpacked/side.txt")
		t.Emit([]byte("process"), fmt.Appendf(nil, "%q %q %s %s", here, packed, os.Getenv("SEASON"), filepath.Base(os.Getenv("DROVER_INPUT_FILE"))))
		fmt.Println("printed")
		sideErr = errors.Join(sideErr, err, err2)
	}
	return errors.Join(sideErr, tempErr, logErr, os.WriteFile(filepath.Join(temp, "x"), line, 0o600), t.Context().Err())
}

func fail(t *mr.Task, _ []byte) error {
	err := errors.New("the gate is shut")
	if t.Options.Bool("fatal") {
		return mr.Fatal(err)
	}
	return err
}
