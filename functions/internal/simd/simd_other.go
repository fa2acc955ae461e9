//go:build !amd64

package simd

func findEdges(text []byte, edges *Edges) uint8 { return findEdgesPortable(text, edges) }

func skipRefused(f *Filter, text []byte) int { return skipRefusedPortable(f, text) }
