package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// longLineCase reads a table of short rows and a long one.
func longLineCase(b *bench) {
	length := b.bytes(200 * mib)
	input := b.kept(fmt.Sprint("line-", length, ".csv"), func(path string) {
		b.create(path, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "k,v\n%s2,%s\n", strings.Repeat("1,a\n", 20_000), strings.Repeat("x", int(length)))
			return err
		})
	})
	limit := length + 128*mib
	measure := func(name string, args ...string) {
		c := b.embedded().run(append(args, "-o", b.path("out"), "--memory", "512MiB")...)
		b.figure(fmt.Sprintf("`%s` of a line of %s: peak memory", name, size(length)), size(c.Peak), "< "+size(limit), c.Peak < limit)
	}
	for _, command := range []string{"grep --pattern x", "sort", "wordcount", "stream --mapper cat --reducer cat"} {
		args := strings.Fields(command)
		measure(args[0], slices.Concat([]string{"run"}, args, []string{input})...)
	}
	measure("sql", "sql", "select max(length(v)) from '"+input+"'")
}

func blockBuffersCase(b *bench) {
	u, input := b.embedded(), b.input(records, gib)
	output := newOutput()
	c := u.run("run", "copy", input, "-o", output, "--slots", "8", "--split-size", "128MiB", fmt.Sprint("--memory=", budget))
	b.must(u.digest(output, false).differs(b.digest(input, false), false))
	b.figure(b.sized("`copy` to `dfs://` in 8 slots", gib)+", `--memory 256MiB`: peak memory", size(c.Peak), "< "+size(budget), c.Peak < budget)
}
