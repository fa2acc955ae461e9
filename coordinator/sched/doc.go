// Package sched is the scheduler, a pure state machine: events and the time go
// in, effects come out. It knows stages and tasks, and nothing of map or reduce.
//
// What must survive a restart goes through package job's events. Workers,
// postings and running attempts are learnt anew from heartbeats.
//
// The coordinator keeps each lane only a little fuller than its slots: by half, or by up to 20 ms of work
// when tasks are short. The backlog is therefore its own, and is right with no workers.
//
//   - Fair share. Room in a lane goes to the owner with the fewest tasks out, and then to its job with the
//     fewest for its priority.
//   - Locality. A lane takes tasks whose blocks are on its host. With none left it waits one task's time,
//     at most 1.5 heartbeats, before it takes from its rack, and as long again before it takes any. The
//     shared lane never waits. Neighbouring tasks of under 1 MiB go to one host, where they share reads.
//   - Round trips. A lane's lag is how much longer a task is out than it keeps a slot busy. From 20 ms on,
//     and for tasks of under half a heartbeat, the lane holds enough to cover it, up to 16 more for each
//     slot. Workers take those ahead, fetch their first input while they wait, and store a small output
//     after leaving the slot, all within a sixteenth of their memory. A task that has waited a heartbeat
//     goes back to the lane, and a lane whose slots all have long tasks gets none ahead.
//   - Backups. Once a stage has nothing pending and half of it is done, a task that has run 1.5 times as
//     long as expected, and at least a heartbeat, gets another attempt. A per-file task is expected to take
//     longer for each page that it has made. A task on a worker whose last was three times too slow gets
//     one at once. The loser is cancelled.
//   - Errands are scheduled as the tasks of one job, but not journalled. They remove nothing and write only
//     verified bytes, so a stale one does no harm, and a new leader finds what is left by listing the
//     stores. One that finds a store silent tries other hosts.
//
// Attempts' starts join the job's next write to the journal. They get writes of their own, ten a heartbeat
// at most, or when a client asks about the job, so only an attempt that no client was shown, and that began
// within a tenth of a heartbeat of a crash, can go uncounted.
//
// Beyond the failures in docs/architecture.md:
//
//   - A worker that fails three tasks in a row, while another fails none, is set aside for a time that
//     doubles. Its further failures count against no task.
//   - At a second miss of shuffle data on one store, all that stage's tasks there run again.
//   - A task that finds a store silent is tried on another host. If that finds the same, all the stage's
//     tasks on that store run again, and the job writes its runs elsewhere for 600 heartbeats.
//   - If one task's report is lost twice in a row, the job says so; twelve times fail it.
//   - A lane that delivers nothing to workers that ask loses its tasks to other lanes after 6 heartbeats,
//     and gets none for a time that doubles up to 16. From the second time on it is made anew. If no lane
//     delivers four times in a row, so is their stream.
package sched
