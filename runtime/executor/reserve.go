package executor

// An allowance divides an attempt's budget. The function may hold a quarter, and
// merges need a little. The rest is the sink's, until the function reserves it.
type allowance struct {
	pool     int64 // what the buffer and the reservations share
	step     int64 // the buffer gives way by this much at a time, and keeps as much in any case
	reserved int64 // by the function
	shared   int64 // for broadcasts
	granted  int64 // taken from the buffer; released bytes go back only when it is full
	buffer   elastic
}

// An elastic is a sink whose buffer can give way.
type elastic interface {
	// resize keeps the buffer's memory within a limit from now on, by spilling if it must.
	resize(limit int)
}

// Reservable returns how much of a budget reservations and broadcasts may take.
func Reservable(budget int64) int64 { return budget / 16 * 11 }

func newAllowance(a *Work) allowance {
	return allowance{pool: Reservable(a.Info.Memory), step: max(a.Info.Memory/32, 1), shared: a.Reserved, granted: a.Reserved}
}

// limit returns what the sink may use.
func (a *allowance) limit() int { return int(max(a.pool-a.granted, a.step)) }

// setAside takes memory for a part of the sink that does not give way.
func (a *allowance) setAside(bytes int) int {
	a.pool -= int64(bytes)
	return bytes
}

func (a *allowance) Reserve(bytes int64) bool {
	if bytes <= 0 {
		return true
	}
	if bytes > a.pool-a.reserved-a.shared {
		return false
	}
	a.reserved += bytes
	a.squeeze()
	return true
}

func (a *allowance) Release(bytes int64) { a.reserved -= min(max(bytes, 0), a.reserved) }

// squeeze makes the buffer give way to what is held.
func (a *allowance) squeeze() {
	if a.reserved+a.shared > a.granted {
		a.settle()
	}
}

// reclaim gives the buffer what has been released, and reports whether it grew.
func (a *allowance) reclaim() bool {
	if a.granted-a.reserved-a.shared < a.step {
		return false
	}
	a.settle()
	return true
}

func (a *allowance) settle() {
	a.granted = (a.reserved + a.shared + a.step - 1) / a.step * a.step
	if a.buffer != nil {
		a.buffer.resize(a.limit())
	}
}
