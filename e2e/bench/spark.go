package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"time"

	"example.com/drover/infra/testenv"
)

//go:embed spark.py
var sparkProgram string

const sparkKey = "the Spark session"

// A sparkSession is the one Spark of a run. It waits, idle, between jobs.
type sparkSession struct {
	requests *json.Encoder
	answers  *json.Decoder
	log      string
	stop     func()
}

func startSpark(b *bench) *sparkSession {
	testenv.Need(b, "java")
	python := b.installed("python")
	s := &sparkSession{log: b.path("log")}
	log := try(os.Create(s.log))
	defer func() { _ = log.Close() }()
	ctx, cancel := context.WithCancel(b.ctx)
	b.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, python, "-c", sparkProgram)
	cmd.Dir, cmd.Stderr = b.TempDir(), log
	cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python, "SPARK_LOCAL_DIRS="+cmd.Dir)
	s.requests, s.answers = json.NewEncoder(try(cmd.StdinPipe())), json.NewDecoder(try(cmd.StdoutPipe()))
	inGroup(cmd)
	b.must(cmd.Start())
	s.stop = func() { cancel(); _ = cmd.Wait() }
	b.Cleanup(s.stop)
	return s
}

// stopSpark gives Spark's memory back, if it is running.
func (b *bench) stopSpark() {
	if s, ok := b.whole.values[sparkKey].(*sparkSession); ok {
		s.stop()
		delete(b.whole.values, sparkKey)
	}
}

// sparkTime runs a job once to warm up, and returns the better of two more runs.
func (b *bench) sparkTime(j job, input, output string) time.Duration {
	s := shared(b.whole, sparkKey, startSpark)
	var times [3]float64
	for i := range times {
		b.must(s.requests.Encode([]string{j.function, input, output, j.pattern()}))
		if err := s.answers.Decode(&times[i]); err != nil {
			delete(b.whole.values, sparkKey)
			log := try(os.ReadFile(s.log))
			b.Fatalf("Spark: %v\n%s", err, log[max(len(log)-2000, 0):])
		}
	}
	return time.Duration(min(times[1], times[2]) * float64(time.Second))
}

func runSpark(b *bench, j job, input string) result {
	output := b.path("out")
	defer func() { _ = os.RemoveAll(output) }()
	return result{cost{Wall: b.sparkTime(j, input, output)}, b.digest(output, false)}
}
