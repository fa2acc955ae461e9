package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestRejectsOfEverySplitHaveTheirLines(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		text := "k,n\n"
		for line := 2; line <= 1000; line++ {
			if line%50 == 0 {
				text += fmt.Sprintf("a,bad%d\n", line)
			} else {
				text += "a,1\r\n"
			}
		}
		u.write("in/a.csv", text)
		u.write("in/b.csv", text)
		u.write("in/c.csv", gzipText(text))
		listed := func(list string) int {
			found := regexp.MustCompile(`"line":(\d+),"record":"a,bad(\d+)"`).FindAllStringSubmatch(list, -1)
			for _, m := range found {
				same(t, m[1], m[2])
			}
			if len(found) != strings.Count(list, `"record"`) {
				t.Errorf("some rejects have no line of their file:\n%s", list)
			}
			return len(found)
		}
		run := strings.Fields("run aggregate --sum n in --split-size 400 --max-rejects")
		u.ok(append(run, "60", "-o", "out")...)
		if n := listed(u.read("out/_rejects.jsonl")); n != 60 {
			t.Errorf("%d rejects are listed", n)
		}
		u.exits(1, "job logs lists them", append(run, "25", "-o", "few")...)
		for _, id := range u.jobIDs() {
			if n := listed(u.ok("job", "logs", id).stdout); n <= 25 {
				t.Errorf("job %s lists %d rejects", id, n)
			}
		}
	})
}
