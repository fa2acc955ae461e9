// Package hadoop runs Hadoop Streaming jobs by Hadoop's rules. It is the
// function behind "drover hadoop jar".
package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// Function is the built-in hadoop.
var Function = &mr.Function{
	Name:     "hadoop",
	Summary:  "Run a Hadoop Streaming job; see drover hadoop jar",
	Ships:    true,
	Hidden:   true,
	HadoopFS: true,
	Options: []mr.Option{
		{Name: "mapper", Type: mr.String, Code: true, Help: "as -mapper"},
		{Name: "combiner", Type: mr.String, Code: true, Help: "as -combiner"},
		{Name: "reducer", Type: mr.String, Code: true, Help: "as -reducer"},
		{Name: "property", Type: mr.Repeated, Code: true, Pairs: true, Help: "as -D"},
	},
	Plan: plan,
}

// BlockSize is Hadoop's, and so the usual size of its splits.
const BlockSize = 128 << 20

// A job is a checked configuration.
type job struct {
	properties                Properties
	mapper, combiner, reducer []string // nil for none
	aggregate                 bool
	reducers                  int

	read                    mr.Read
	format                  inputFormat
	offsets                 bool // the format needs them
	mapOutput, reduceOutput cutter
	reduceInput, output     joiner
	order                   *keyFields // nil for byte order
	partition               func(key []byte, n int) int
}

func plan(s mr.Setup) (*mr.Plan, error) {
	j := &job{properties: Properties{}}
	for _, setting := range s.Options.List("property") {
		if err := j.properties.Set(setting); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(j.properties.refuseUnsupported(), j.setCommands(s), j.setInput(), j.setSplits(s), j.setOutput(), j.setKeys()); err != nil {
		return nil, err
	}
	stages := []mr.Stage{{Name: "map", Read: &j.read, Run: j.runMapper}}
	if j.reducers > 0 {
		stages[0].Partition = func(key []byte, n int) int { return j.partition(j.key(key), n) }
		if j.combiner != nil || j.aggregate {
			stages[0].Combine = j.runCombiner
		}
		stages = append(stages, mr.Stage{Name: "reduce", From: []string{"map"}, Tasks: j.reducers, Run: j.runReducer})
	}
	return &mr.Plan{Stages: stages, PartPrefix: "part-", OmitEmpty: j.properties.Bool(LazyOutput, false)}, nil
}

func (j *job) setCommands(s mr.Setup) (err error) {
	if j.reducers, err = j.properties.Int(Reduces, max(s.Reducers, 1), 0); err != nil {
		return err
	}
	reducer := s.Options.String("reducer")
	switch reducer {
	case "NONE":
		j.reducers, reducer = 0, ""
	case "aggregate":
		j.aggregate, reducer = true, ""
	}
	var errs [3]error
	j.mapper, errs[0] = parseCommand("-mapper", s.Options.String("mapper"))
	j.combiner, errs[1] = parseCommand("-combiner", s.Options.String("combiner"))
	j.reducer, errs[2] = parseCommand("-reducer", reducer)
	if j.mapper == nil {
		j.mapper = []string{"cat"}
	}
	return cmp.Or(errs[:]...)
}

// parseCommand splits a command at spaces outside quotes. It returns nil for one
// that passes records through.
func parseCommand(flag, text string) ([]string, error) {
	if class := className(text); class != text && strings.HasPrefix(class, "Identity") {
		return nil, nil
	}
	if regexp.MustCompile(`^(org|com|net|edu|io)(\.[a-z]\w*)+\.[A-Z][\w$]+$`).MatchString(text) {
		return nil, fmt.Errorf("%s %s is a Java class; Drover runs only commands", flag, text)
	}
	var words []string
	var word []byte // nil between words
	var quote byte
	for _, c := range []byte(text + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, word = c, append([]byte{}, word...)
		case quote != 0 || c != ' ':
			word = append(word, c)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("%s has an unclosed %c: %s", flag, quote, text)
	}
	return words, nil
}

func (j *job) setInput() (err error) {
	p := j.properties
	j.read.SkipUnderscore, j.read.Raw = true, true
	class := cmp.Or(p.Class(InputFormat), "TextInputFormat")
	join, err := p.joiner("stream.map.input", "stream.map.input.field.separator")
	if err != nil {
		return err
	}
	withKey := !p.Bool("stream.map.input.ignoreKey", class == "TextInputFormat")
	switch class {
	case "KeyValueTextInputFormat":
		separator := p.separator(keyValueSeparator)
		j.format = keyValueLines(cutter{separator: separator[:min(1, len(separator))], fields: 1}, join, withKey)
		return nil
	case "NLineInputFormat":
		j.read.LinesPerSplit, err = p.Int(linesPerMap, 1, 1)
	case "TextInputFormat":
	default:
		return fmt.Errorf("the input format %s is not supported; there are TextInputFormat, KeyValueTextInputFormat and NLineInputFormat", class)
	}
	if withKey && !join.keyOnly {
		j.format, j.offsets = offsetLines(join), true
	}
	return err
}

// setSplits gives each mapper a task of its own, as its ids promise, and keeps
// whole the files that Hadoop would not cut.
func (j *job) setSplits(s mr.Setup) error {
	maps, mapsErr := j.properties.Int(wantedMaps, 2, 0)
	least, leastErr := j.properties.Int(MinSplitSize, 0, 0)
	most, mostErr := j.properties.Int(SplitSize, 0, 0)
	var total int64 // never too little, so at worst a file stays whole
	for _, size := range s.InputBytes {
		total += size
	}
	split := int64(BlockSize)
	if total > 0 && !slices.Contains(s.InputBytes, -1) {
		split = min(split, total/int64(max(maps, 1)))
	}
	if most > 0 {
		split = min(split, int64(most))
	}
	split = min(max(split, int64(least)), math.MaxInt64/2)
	j.read.OneFile, j.read.WholeUpTo = true, split+split/10
	return cmp.Or(mapsErr, leastErr, mostErr)
}

func (j *job) setOutput() error {
	p := j.properties
	if class := p.Class(OutputFormat); class != "" && class != "TextOutputFormat" {
		return fmt.Errorf("the output format %s is not supported; there is only TextOutputFormat", class)
	}
	var errs [3]error
	j.mapOutput, errs[0] = p.cutter("map")
	j.reduceOutput, errs[1] = p.cutter("reduce")
	j.reduceInput, errs[2] = p.joiner("stream.reduce.input", "stream.reduce.input.field.separator")
	j.output = joiner{separator: p.separator(outputSeparator), keyOnly: j.mapOutput.keyOnly}
	if j.reducers > 0 && (j.reducer != nil || j.aggregate) {
		j.output.keyOnly = j.reduceOutput.keyOnly && !j.aggregate
	}
	return cmp.Or(errs[:]...)
}

func (j *job) setKeys() error {
	p := j.properties
	switch class := p.Class(comparator); class {
	case "", "Text$Comparator":
	case "KeyFieldBasedComparator":
		order, err := parseKeyFields(p[comparatorOptions], p.separator(keySeparator))
		if err != nil {
			return fmt.Errorf("%s: %w", comparatorOptions, err)
		}
		j.order = &order
	default:
		return fmt.Errorf("the comparator %s is not supported; there is only KeyFieldBasedComparator", class)
	}
	switch class := p.Class(Partitioner); class {
	case "", "HashPartitioner":
		j.partition = hashPartition
	case "KeyFieldBasedPartitioner":
		options := p[partitionOptions]
		if n, ok := p["num.key.fields.for.partition"]; ok {
			options = "-k1," + n
		}
		fields, err := parseKeyFields(options, p.separator(keySeparator))
		if err != nil {
			return fmt.Errorf("%s: %w", partitionOptions, err)
		}
		j.partition = fields.partition
	default:
		return errors.New("the partitioner " + class + " is not supported; there are HashPartitioner and KeyFieldBasedPartitioner")
	}
	return nil
}

// key returns the key that a command printed, given the one that was emitted.
func (j *job) key(emitted []byte) []byte {
	if j.order == nil {
		return emitted
	}
	return decode(emitted)
}
