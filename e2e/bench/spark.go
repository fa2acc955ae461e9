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
	cmd := exec.CommandContext(ctx, python, "-c", sparkProgram, jdbcDriver)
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

// askSpark has spark.py do something, and returns how long that took.
func (b *bench) askSpark(request ...string) time.Duration {
	s := shared(b.whole, sparkKey, startSpark)
	b.must(s.requests.Encode(request))
	var took float64
	if err := s.answers.Decode(&took); err != nil {
		delete(b.whole.values, sparkKey)
		log := try(os.ReadFile(s.log))
		b.Fatalf("Spark: %v\n%s", err, log[max(len(log)-2000, 0):])
	}
	return time.Duration(took * float64(time.Second))
}

// warmSpark makes a request once to warm up, and returns the better of two more times.
func (b *bench) warmSpark(request ...string) time.Duration {
	b.askSpark(request...)
	return min(b.askSpark(request...), b.askSpark(request...))
}

func (b *bench) sparkTime(j job, input, output string) time.Duration {
	return b.warmSpark("job", j.function, input, output, j.pattern())
}

func runSpark(b *bench, j job, input string) result {
	output := b.path("out")
	defer func() { _ = os.RemoveAll(output) }()
	return result{cost{Wall: b.sparkTime(j, input, output)}, b.digest(output, false)}
}
