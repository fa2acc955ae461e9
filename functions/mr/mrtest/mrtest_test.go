package mrtest_test

import (
	"errors"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func TestAUsersPlanGetsNoSizes(t *testing.T) {
	planned := errors.New("planned")
	fn := &mr.Function{Plan: func(s mr.Setup) (*mr.Plan, error) {
		if s.InputBytes != nil {
			t.Errorf("the plan is told of %v bytes", s.InputBytes)
		}
		return nil, planned
	}}
	if _, err := mrtest.Run(fn, mrtest.Job{Inputs: mrtest.Text("a\n")}); !errors.Is(err, planned) {
		t.Fatal(err)
	}
}
