// Package sim holds only tests: a deterministic simulator that drives the leader's
// real loop and scheduler with a modelled journal, queue, workers and stores.
//
// To replay one seed with a trace:
//
//	go test ./coordinator/internal/sim -run Seeds -seed 17 -v
//
// The files in testdata are transcripts of the scheduler, to be read. After a
// change in its behaviour, write them anew and review the difference:
//
//	go test ./coordinator/internal/sim -run Transcripts -update
package sim
