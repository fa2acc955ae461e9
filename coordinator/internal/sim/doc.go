// Package sim holds only tests: a deterministic simulator that drives the leader's
// real loop and scheduler with a modelled journal, queue, workers and stores.
//
// To replay one seed with a trace:
//
//	go test ./coordinator/internal/sim -run Seeds -seed 17 -v
package sim
