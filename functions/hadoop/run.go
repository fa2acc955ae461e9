package hadoop

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"maps"
	"strconv"
	"strings"

	"example.com/drover/functions/internal/pipe"
	"example.com/drover/functions/mr"
)

// CounterSeparator joins a counter's group and name. Neither can hold it.
const CounterSeparator = ","

// JobID returns the name that Hadoop's tools know a job by.
func JobID(job string) string { return fmt.Sprintf("job_%013d_0001", digest(job)%1e13) }

func digest(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return h.Sum64()
}

// URI spells a location as Hadoop would.
func URI(location string) string {
	switch {
	case strings.HasPrefix(location, "dfs://"):
		return "h" + location
	case strings.HasPrefix(location, "/"):
		return "file:" + location
	}
	return location
}

// taskID is the part that the ids of a task and of its attempts share.
func taskID(t *mr.Task) string {
	return fmt.Sprintf("%s_%s_%06d", strings.TrimPrefix(JobID(t.Job), "job_"), t.Stage[:1], t.Index)
}

// attemptID names the nth run of a command in this attempt.
func attemptID(t *mr.Task, n uint64) string {
	return fmt.Sprintf("attempt_%s_%d", taskID(t), (digest(t.Attempt)+n)%1e9)
}

func (j *job) command(t *mr.Task, role string, words []string) *pipe.Command {
	isMap := t.Stage == "map"
	p := Properties{Reduces: strconv.Itoa(j.reducers), JobName: "streamjob"}
	maps.Copy(p, j.properties)
	maps.Copy(p, Properties{
		"mapreduce.job.id":          JobID(t.Job),
		"mapreduce.task.id":         "task_" + taskID(t),
		"mapreduce.task.attempt.id": attemptID(t, 0),
		"mapreduce.task.partition":  strconv.Itoa(t.Index),
		"mapreduce.task.ismap":      strconv.FormatBool(isMap),
		"mapreduce.job.local.dir":   t.Dir,
	})
	if isMap {
		p[wantedMaps] = strconv.Itoa(t.Tasks)
	}
	c := pipe.Program(t, role, words)
	c.Env = p.environ()
	c.CounterSeparator = CounterSeparator
	c.IgnoreStatus = !j.properties.Bool("stream.non.zero.exit.is.failure", true)
	return c
}

func (j *job) runMapper(t *mr.Task) error {
	if err := pipe.MendScripts(t, j.mapper, j.combiner); err != nil {
		return err
	}
	m := pipe.Mapper{Command: j.command(t, "mapper", j.mapper), Format: j.format, Offsets: j.offsets}
	var runs uint64 // all but the first look for a bad line
	m.PieceEnv = func(s mr.Source) []string {
		runs++
		return append(Properties{
			"mapreduce.task.attempt.id":  attemptID(t, runs-1),
			"mapreduce.map.input.file":   URI(s.Path),
			"mapreduce.map.input.start":  strconv.FormatInt(s.Offset, 10),
			"mapreduce.map.input.length": strconv.FormatInt(s.Length, 10),
		}.environ(), "DROVER_INPUT_FILE="+s.Path)
	}
	if j.reducers == 0 {
		m.Sink = j.write(t, j.mapOutput)
	} else {
		m.Sink = j.emit(t, j.mapOutput)
	}
	return m.Run(t)
}

func (j *job) runCombiner(t *mr.Task) error {
	if j.combiner == nil {
		return j.combineAggregates(t)
	}
	// A combiner that keeps its input's layout must keep the mapper's keys.
	cutter := j.reduceOutput
	if bytes.Equal(j.mapOutput.separator, j.reduceInput.separator) {
		cutter = j.mapOutput
	}
	return j.command(t, "combiner", j.combiner).Reduce(t, t.Records(), j.reducerLine, j.emit(t, cutter))
}

func (j *job) runReducer(t *mr.Task) error {
	if err := pipe.MendScripts(t, j.reducer); err != nil {
		return err
	}
	if j.aggregate {
		return j.reduceAggregates(t)
	}
	records := t.Records()
	if j.reducer == nil {
		var line []byte
		for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
			line = j.output.join(line[:0], j.key(key), value)
			t.Emit(line, nil)
		}
		return records.Err()
	}
	key, value, ok := records.Next()
	if err := records.Err(); err != nil {
		return err
	}
	sink := j.write(t, j.reduceOutput)
	if ok {
		records = &unread{Records: records, key: key, value: value, held: true}
	} else {
		sink = func([]byte) error { return nil } // Hadoop drops what it prints
	}
	return j.command(t, "reducer", j.reducer).Reduce(t, records, j.reducerLine, sink)
}

func (j *job) reducerLine(dst, key, value []byte) []byte {
	return j.reduceInput.join(dst, j.key(key), value)
}

// emit returns the sink that shuffles a command's lines.
func (j *job) emit(t *mr.Task, c cutter) pipe.Sink {
	emit := t.Emit
	if j.order != nil {
		var encoded []byte
		emit = func(key, value []byte) {
			encoded = j.order.encode(encoded[:0], key)
			t.Emit(encoded, value)
		}
	}
	return func(lines []byte) error {
		c.each(lines, emit)
		return nil
	}
}

// write returns the sink that puts a command's lines in the task's part.
func (j *job) write(t *mr.Task, c cutter) pipe.Sink {
	var text []byte
	return func(lines []byte) error {
		text = text[:0]
		c.each(lines, func(key, value []byte) { text = append(j.output.join(text, key, value), '\n') })
		_, err := t.Write(text)
		return err
	}
}

// unread puts a record back in front of the rest.
type unread struct {
	mr.Records
	key, value []byte
	held       bool
}

func (u *unread) Next() (key, value []byte, ok bool) {
	if !u.held {
		return u.Records.Next()
	}
	u.held = false
	return u.key, u.value, true
}
