package main

import (
	"fmt"
	"runtime"
)

// verifying compares verify with sha256sum on every core, over the same PDFs and scans.
func verifying(b *bench) {
	archive, u, pdfs := b.archive(b.number(1000)), b.embedded(), b.path("pdfs")
	u.run(tiff2pdf.args(pdfs, archive)...)
	ours := b.measure(func(int) cost { return u.run("verify", pdfs, "--input", archive) })
	theirs := b.measure(func(int) cost {
		return b.shell(`find "$2" "$3" -type f -print0 | xargs -0 -n 32 -P "$1" sha256sum >/dev/null`, fmt.Sprint(runtime.NumCPU()), pdfs, archive)
	})
	b.within("verify "+count(len(files(archive)))+" scans and their PDFs", ours.Wall, "sha256sum", theirs.Wall, 1.2)
}
