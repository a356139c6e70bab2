package streaming

import (
	"bytes"
	"io"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	mapInputKey   = "stream.map.input"
	comparatorKey = "mapreduce.job.output.key.comparator.class"

	pipeBytes = 60 << 10 // of one write to a command: a little less than a pipe holds
)

// job is a streaming job's configuration. A command that is nil is the identity.
type job struct {
	mapper, combiner, reducer *command
	mapSide, reduceSide       protocol

	inputFields *fields // if input lines are keys and values; else a line's key is its offset
	feedKeys    bool    // a mapper reads the keys too
}

// protocol is how records become a command's lines, and its lines records.
type protocol struct {
	separator []byte
	output    fields
}

// fields divides a line into a key, of some fields, and a value.
type fields struct {
	separator []byte
	inKey     int
}

// cut makes the whole line the key, if it has too few separators.
func (f fields) cut(line []byte) (key, value []byte) {
	rest := line
	for range f.inKey {
		i := bytes.Index(rest, f.separator)
		if i < 0 {
			return line, nil
		}
		rest = rest[i+len(f.separator):]
	}
	return line[:len(line)-len(rest)-len(f.separator)], rest
}

// Program returns the program that a job's keys describe.
func Program(c task.Config) (task.Program, error) {
	r := c.Keys.Reader()
	runner := loadRunner(c, r)
	j := &job{
		mapper:     runner.load(r, "mapper", mapperKey, "IdentityMapper"),
		combiner:   runner.load(r, "combiner", combinerKey, "IdentityReducer"),
		reducer:    runner.load(r, "reducer", reducerKey, "IdentityReducer"),
		mapSide:    loadProtocol(c, r, "map"),
		reduceSide: loadProtocol(c, r, "reduce"),
	}
	j.loadFormats(c, r)

	p := task.Program{Map: j.mapPart, Partitioner: loadPartitioner(c, r), Compare: loadComparator(c, r)}
	if j.combiner != nil {
		p.Combine = j.reduceWith(j.combiner)
	}
	switch {
	case j.reducer == nil:
	case strings.EqualFold(j.reducer.line, "aggregate"):
		p.Combine, p.Reduce = aggregate(true), aggregate(false)
	default:
		p.Reduce = j.reduceWith(j.reducer)
	}
	if j.mapper == nil && j.inputFields == nil {
		if j.reducer != nil && c.Reduces > 0 {
			// Hadoop fails here, for the type of its keys. What is meant is cat.
			j.inputFields = &j.mapSide.output
		} else {
			p.Compare, p.Partitioner = compareDigits, partitionOffsets
		}
	}
	return p, r.Err()
}

func loadProtocol(c task.Config, r *conf.Reader, side string) protocol {
	for _, key := range []string{"stream." + side + ".input", "stream." + side + ".output"} {
		if !strings.EqualFold(r.String(key, "text"), "text") {
			r.Fail(key, "Bobbin's streaming reads and writes only text")
		}
	}
	return protocol{
		separator: c.Exact("stream."+side+".input.field.separator", "\t"),
		output: fields{
			separator: c.Exact("stream."+side+".output.field.separator", "\t"),
			inKey:     max(int(r.Int("stream.num."+side+".output.key.fields", 1, 0, math.MaxInt16)), 1),
		},
	}
}

func (j *job) loadFormats(c task.Config, r *conf.Reader) {
	switch r.Class(inputFormatKey, "TextInputFormat") {
	case "TextInputFormat", "CombineTextInputFormat":
	case "KeyValueTextInputFormat":
		separator := c.Exact("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t")
		j.inputFields = &fields{append(separator, '\t')[:1], 1} // Hadoop takes only the first byte
	default:
		r.Fail(inputFormatKey, "-inputformat may be TextInputFormat or KeyValueTextInputFormat")
	}
	j.feedKeys = !r.Bool("stream.map.input.ignoreKey", j.inputFields == nil)
	if r.Class(outputFormatKey, "TextOutputFormat") != "TextOutputFormat" {
		r.Fail(outputFormatKey, "-outputformat may only be TextOutputFormat")
	}
}

// load returns the command that a key holds, or nil for the identity.
func (run *runner) load(r *conf.Reader, role, key, identity string) *command {
	line, err := url.QueryUnescape(r.String(key, ""))
	switch {
	case err != nil:
		r.Fail(key, "the %s must be URL-encoded", role)
	case line == "", line == "org.apache.hadoop.mapred.lib."+identity, line == identity:
	case strings.HasPrefix(line, "org.apache.hadoop."):
		r.Fail(key, "the %s is a Java class, and of those Bobbin knows only %s; give a command", role, identity)
	case len(splitCommand(line)) == 0:
		r.Fail(key, "the %s is empty", role)
	default:
		return &command{runner: run, role: role, line: line}
	}
	return nil
}

func (j *job) mapPart(t *task.Task, in *task.Records, out task.Emit) error {
	var offset []byte
	next := func() (key, value []byte, ok bool) {
		line, ok := in.Next()
		switch {
		case !ok:
			return nil, nil, false
		case j.inputFields != nil:
			key, value = j.inputFields.cut(line)
			return key, value, true
		case j.feedKeys || j.mapper == nil:
			offset = strconv.AppendInt(offset[:0], in.Offset(), 10)
		}
		return offset, line, true
	}
	if j.mapper != nil {
		return j.mapper.run(t, &in.Part, j.mapSide.feed(next, j.feedKeys), j.mapSide.collect(out))
	}
	for key, value, ok := next(); ok; key, value, ok = next() {
		if err := out(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) reduceWith(c *command) func(*task.Task, *task.Groups, task.Emit) error {
	return func(t *task.Task, in *task.Groups, out task.Emit) error {
		if in.Empty() {
			// Hadoop runs such a reducer too, and drops what it writes.
			out = func(_, _ []byte) error { return nil }
		}
		return c.run(t, nil, j.reduceSide.feed(in.Next, true), j.reduceSide.collect(out))
	}
}

// feed reads every record, even once the command has stopped reading. The counters,
// and whether damage is noticed, then do not depend on when it did.
func (p protocol) feed(next func() (key, value []byte, ok bool), keys bool) func(io.Writer) {
	return func(stdin io.Writer) {
		var lines []byte
		for key, value, ok := next(); ok; key, value, ok = next() {
			if keys {
				lines = append(append(lines, key...), p.separator...)
			}
			if lines = append(append(lines, value...), '\n'); len(lines) >= pipeBytes {
				_, _ = stdin.Write(lines)
				lines = lines[:0]
			}
		}
		_, _ = stdin.Write(lines)
	}
}

func (p protocol) collect(out task.Emit) func(line []byte) error {
	return func(line []byte) error { return out(p.output.cut(line)) }
}

// partitionOffsets hashes as Hadoop's LongWritable does.
func partitionOffsets(t *task.Task) (func([]byte) int, error) {
	return func(key []byte) int {
		var low int32
		for _, digit := range key {
			low = 10*low + int32(digit-'0')
		}
		return task.PartitionOf(low, t.Reduces)
	}, nil
}
