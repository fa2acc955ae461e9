// Command local runs each plan of the census under mrtest, and prints the results.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"

	"example.org/user/program/census"
)

func main() {
	var farms []mrtest.File
	for _, name := range []string{"north.txt", "south.txt"} {
		data, err := os.ReadFile("program/farms/" + name)
		if err != nil {
			log.Fatal(err)
		}
		farms = append(farms, mrtest.File{Name: name, Data: string(data)})
	}
	for _, report := range []string{"totals", "heaviest", "keys", "shares", "halve", "files", "bind", "task"} {
		job := mrtest.Job{
			Inputs: farms, Options: mr.Options{"report": {report}}, MaxRejects: 4,
			Files: map[string]string{"side.txt": "hay\n"}, Env: []string{"SEASON=spring"},
		}
		whole := run(job)
		fmt.Printf("== %s\n%s", report, whole.Output())
		for _, name := range slices.Sorted(maps.Keys(whole.Documents)) {
			d := whole.Documents[name]
			fmt.Printf("%s: %q, %d pages, %q\n", name, d.Data, d.Pages, d.Repairs)
		}
		for _, r := range whole.Rejects {
			fmt.Printf("rejected %s line %d %q: %s\n", r.File, r.Line, r.Record, r.Reason)
		}
		fmt.Printf("%d herds, %d emitted, %d rounds, log %q\n", whole.Counters["herds"], whole.Counters["records_emitted"], whole.Rounds, whole.Log)

		job.SplitSize, job.Reducers, job.Memory = 30, 3, 16<<20
		cut := run(job)
		fmt.Println("cut small:", len(cut.Parts), "parts, the same lines:", slices.Equal(cut.Lines(), whole.Lines()))
	}

	_, err := mrtest.Run(census.Function, mrtest.Job{Inputs: mrtest.Text("x\n"), Options: mr.Options{"report": {"totals"}}})
	fmt.Println("a bad line fails the job:", err != nil)
	_, err = mrtest.Run(census.Function, mrtest.Job{Inputs: mrtest.Text("x\n"), Options: mr.Options{"report": {"fail"}, "fatal": {"true"}}})
	fmt.Println("fatal:", mr.IsFatal(err), "bad:", mr.IsBad(err))
}

func run(job mrtest.Job) *mrtest.Result {
	result, err := mrtest.Run(census.Function, job)
	if err != nil {
		log.Fatal(err)
	}
	return result
}
