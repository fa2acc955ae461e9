package marks

import "golang.org/x/sys/cpu"

// vector indexes the whole blocks of data, and returns how many bytes and
// positions those are.
func (x *Index) vector(data []byte, separator byte) (done, n int) {
	if len(data) < block || !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 {
		return 0, 0
	}
	done = len(data) &^ (block - 1)
	return done, findAVX2(x, &data[0], done, separator)
}

//go:noescape
func findAVX2(x *Index, data *byte, size int, separator byte) int
