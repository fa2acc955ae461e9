//go:build !amd64

package marks

func (x *Index) vector([]byte, byte) (done, n int) { return 0, 0 }
