package plan

import "testing"

func TestDefaultsUseEverySlot(t *testing.T) {
	for _, slots := range []int{1, 2, 4, 6, 16} {
		parallel := parallelism(slots)
		for _, bytes := range []int64{20e6, 1 << 30, 20e9, 1e12} {
			for _, cacheable := range []bool{false, true} {
				if splits := (bytes-1)/splitSize(bytes, parallel, cacheable) + 1; splits < int64(slots) {
					t.Errorf("%d bytes on %d slots: %d splits", bytes, slots, splits)
				}
			}
			if n := reducers(bytes, parallel); n < slots || n%slots != 0 || bytes/int64(n) > 2*reducerBytes {
				t.Errorf("%d bytes on %d slots: %d reducers", bytes, slots, n)
			}
		}
	}
	if n := reducers(1e6, 16); n != 1 {
		t.Errorf("a megabyte has %d reducers", n)
	}
}

func TestDefaultsSeldomChangeAsDataGrows(t *testing.T) {
	changes := 0
	for bytes := int64(1e6); bytes < 1e10; bytes += bytes / 100 {
		if more := bytes + bytes/100; splitSize(bytes, 4, true) != splitSize(more, 4, true) || reducers(bytes, 4) != reducers(more, 4) {
			changes++
		}
	}
	if changes > 6 {
		t.Errorf("the defaults change %d times between 1 MB and 10 GB", changes)
	}
}
