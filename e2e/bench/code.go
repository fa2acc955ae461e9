package main

import (
	"path/filepath"

	"example.com/drover/infra/testenv"
)

var codeGroup = group{name: "code", title: "Users' own code", cases: []benchCase{
	{"go", func(b *bench) {
		input, u := b.input(text, gib), b.embedded()
		j := u.starter()
		u.run(j.args(b.path("out"), b.exactInput(text, mib))...) // the first build is not timed
		ours, builtin := u.local(j, input), b.embeddedResult(wordcount, input)
		b.agree(j, ours, "the built-in", builtin)
		b.within(b.sized("word count from `drover new`", gib), ours.Wall, "built-in", builtin.Wall, 1.5)
	}},
	{"cat", func(b *bench) {
		input := b.input(records, gib)
		ours, builtin := b.embeddedResult(streaming("cat", "cat"), input), b.embeddedResult(sorting, input)
		b.agree(sorting, ours, "cat and cat", builtin)
		b.within(b.sized("`stream --mapper cat --reducer cat`", gib), ours.Wall, "built-in sort", builtin.Wall, 2)
	}},
	{"python", pythonWordcount},
}}

// starter returns the function that "drover new" writes, a word count.
func (u user) starter() job {
	dir := u.b.path("words")
	u.run("new", dir)
	return job{function: dir}
}

func pythonWordcount(b *bench) {
	const full = 64 * mib
	input, example := b.input(text, full), filepath.Join(b.checkout, "examples", "python-wordcount")
	// Both sides start the interpreter itself, not a version manager's script.
	python := b.output(testenv.Need(b, "python3"), "-c", "import sys; print(sys.executable)")
	mapper, reducer := filepath.Join(example, "mapper.py"), filepath.Join(example, "reducer.py")
	j := streaming(`"$PYTHON" mapper.py`, `"$PYTHON" reducer.py`).with("--env=PYTHON="+python, "--file="+mapper, "--file="+reducer)
	ours := b.embeddedResult(j, input)
	theirs := b.local(false, func(output string) cost {
		return b.shell(`"$1" "$2" <"$4" | LC_ALL=C sort | "$1" "$3" >"$5"`, python, mapper, reducer, input, output)
	})
	b.agree(j, ours, "the pipeline", theirs)
	b.faster(b.sized("Python word count", full), ours.Wall, "`mapper \\| sort \\| reducer`", theirs.Wall, 1)
}
