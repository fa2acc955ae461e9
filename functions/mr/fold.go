package mr

// A Fold combines two values of one key. It must be associative and commutative.
type Fold struct {
	// Merge returns the combination of acc and value. It may build it in acc,
	// which is fastest, and must keep neither.
	Merge func(acc, value []byte) []byte
}

// Sum adds the values of EmitInt, wrapping around as int64 does. It is the
// fastest fold: the executor knows it and adds in place.
var Sum = &Fold{Merge: func(acc, value []byte) []byte {
	return AppendInt(acc[:0], DecodeInt(acc)+DecodeInt(value))
}}
