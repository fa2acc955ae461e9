package job_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// fill gives every field of plain data a value that is not zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(7)
	case reflect.Uint8:
		v.SetUint(7)
	case reflect.String:
		v.SetString("x")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("x"), item)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag.Get("json") != "-" {
				fill(v.Field(i))
			}
		}
	}
}

func TestAPlanLosesNothingInTheJournalOrTheAPI(t *testing.T) {
	var plan mr.Plan
	fill(reflect.ValueOf(&plan).Elem())
	var stored job.Plan
	if err := task.Decode(task.Encode(job.PlanOf(&plan)), &stored); err != nil || !reflect.DeepEqual(stored.SDK(), &plan) {
		t.Errorf("the journal gives %+v, %v", stored, err)
	}

	plan.Stages[0].Config = nil // only a built-in has any use for it
	var sent api.Plan
	text, _ := json.Marshal(api.PlanOf(&plan))
	if err := json.Unmarshal(text, &sent); err != nil || !reflect.DeepEqual(sent.SDK(), &plan) {
		t.Errorf("the API gives %s, %v", text, err)
	}
}
