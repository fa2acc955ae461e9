package task

import "example.com/drover/blocks"

// Encode returns the bytes of a message, in the encoding of all stored values.
// Equal values give equal bytes. It panics on a type that has no encoding.
func Encode(v any) []byte { return blocks.Marshal(v) }

// Decode is the inverse of Encode.
func Decode(data []byte, v any) error { return blocks.Unmarshal(data, v) }
