// Package sim holds only tests: a deterministic simulator that drives the real
// scheduler and journal with a modelled queue, workers and stores.
//
// To replay one seed with a trace:
//
//	go test ./coordinator/internal/sim -run Seeds -seed 17 -v
package sim
