package task

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Messages are CBOR rather than JSON because file names need not be UTF-8.
var (
	encoder, _ = cbor.EncOptions{Sort: cbor.SortCanonical, Time: cbor.TimeRFC3339Nano}.EncMode()
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

// Encode returns the bytes of a message. Equal values give equal bytes. It
// panics on a type that has no encoding.
func Encode(v any) []byte {
	data, err := encoder.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode is the inverse of Encode.
func Decode(data []byte, v any) error { return decoder.Unmarshal(data, v) }
