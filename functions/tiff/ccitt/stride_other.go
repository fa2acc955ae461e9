//go:build !amd64

package ccitt

func (*Decoder) hurry(*cursor) {}
