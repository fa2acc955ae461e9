// Package shuffle stores what attempts emit: one checksummed object for each
// attempt, which stored.go specifies. It also joins such runs, and reads them.
//
//   - Finding a range. A run's frames verify themselves, and its report has the size of each partition, so
//     a range takes one request. Where a stage's sizes would pass 8 MiB, or 128 bytes a task if that is
//     more, each run ends with a table, and a reader first fetches its own two entries.
//   - Reading. A task asks for up to 256 runs at once. It gathers small ranges in a thirty-second of its
//     memory, and streams large ones.
//   - Merging. Before a stage is added, the runs that it would read in ranges of under 128 KiB (8 KiB from
//     folders) may get a merge stage, such as merge map. That happens if it saves over 2,000 requests,
//     beyond one for each such range's worth of bytes that it copies. Each task joins up to 256 runs of one
//     store, on its host. A reader fetches its range of a merged run whole, onto its scratch disk if need
//     be.
//   - Order and loss. A merged partition keeps each maker's part apart, so equal keys stay in task order.
//     The makers' runs stay too: a lost merged run is joined again, and those that were lost with it are
//     made again. A merge that finds its store full leaves its runs as they are.
//   - Compression. If some store is on another host, a frame is compressed with Snappy where that saves a
//     quarter. On text and tables it halves the bytes, for about the processor time that the stores then
//     save.
package shuffle
