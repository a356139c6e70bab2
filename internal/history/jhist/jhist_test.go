package jhist

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// The files here are in miniature. Those that Hadoop writes are read in compat.
const testSchema = `{"type":"record","name":"Event","namespace":"h","fields":[` +
	`{"name":"type","type":{"type":"enum","name":"Type","symbols":["JOB_INITED","MAP_ATTEMPT_FAILED","JOB_FINISHED"]}},` +
	`{"name":"event","type":[` +
	`{"type":"record","name":"Inited","fields":[{"name":"totalMaps","type":"int"},{"name":"uberized","type":"boolean"},{"name":"acls","type":{"type":"map","values":"string"}}]},` +
	`{"type":"record","name":"Failed","fields":[{"name":"attemptId","type":"string"},{"name":"error","type":"string"},` +
	`{"name":"counters","type":["null",{"type":"record","name":"Counters","fields":[{"name":"groups","type":{"type":"array","items":` +
	`{"type":"record","name":"Group","fields":[{"name":"name","type":"string"}]}}}]}]}]},` +
	`{"type":"record","name":"Finished","fields":[{"name":"finishTime","type":"long"},{"name":"diagnostics","type":["null","string"]},{"name":"totalCounters","type":"h.Counters"}]}]}]}`

const jsonFile = "Avro-Json\n" + testSchema + `
{"type":"JOB_INITED","event":{"h.Inited":{"totalMaps":300,"uberized":true,"acls":{"k":"v"}}}}

{"type":"MAP_ATTEMPT_FAILED","event":{"h.Failed":{"attemptId":"a","error":"\"é\"\n","counters":null}}}
{"type":"JOB_FINISHED","event":{"h.Finished":{"finishTime":1700000000000,"diagnostics":{"string":"d"},"totalCounters":{"groups":[{"name":"g"},{"name":"h"}]}}}}`

// avro writes a binary file of numbers and strings.
func avro(schema string, values ...any) string {
	b := []byte("Avro-Binary\n" + schema + "\n")
	for _, v := range values {
		if s, ok := v.(string); ok {
			b = append(binary.AppendVarint(b, int64(len(s))), s...)
		} else {
			b = binary.AppendVarint(b, int64(v.(int)))
		}
	}
	return string(b)
}

// True is the byte 1, which is also the number -1.
var binaryFile = avro(testSchema,
	0, 0, 300, -1, 1, "k", "v", 0,
	1, 1, "a", "\"é\"\n", 0,
	2, 2, 1700000000000, 1, "d", 1, "g", -1, 2, "h", 0)

func TestBothEncodingsSayTheSame(t *testing.T) {
	want := &Job{
		State: "SUCCEEDED", Diagnostics: "d", FinishMillis: 1700000000000, Uber: true, Maps: Tasks{Total: 300},
		Counters: []CounterGroup{{Name: "g"}, {Name: "h"}}, Attempts: []Attempt{{ID: "a", State: "FAILED", Node: ":0", Error: "\"é\"\n"}},
	}
	for _, file := range []string{binaryFile, jsonFile, strings.ReplaceAll(jsonFile, "\n", "\r\n")} {
		if got, err := Read(strings.NewReader(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("from %.11s: %+v, %v", file, got, err)
		}
		for n := range len(file) {
			if _, err := Read(strings.NewReader(file[:n])); err == nil {
				t.Errorf("the first %d bytes of %.11s pass for a whole file", n, file)
			}
		}
	}
}

func TestBounds(t *testing.T) {
	for name, file := range map[string]string{
		"a recursive schema":  avro(`{"type":"record","name":"R","fields":[{"name":"a","type":"R"},{"name":"b","type":"R"}]}`, 0),
		"an endless array":    avro(`{"type":"array","items":"null"}`, 1<<62),
		"a huge string":       avro(`"string"`, 1<<40),
		"an undefined type":   avro(`"R"`, 0),
		"a missing enum item": avro(testSchema, 3),
		"an endless line":     "Avro-Json\n{}\n" + strings.Repeat("x", maxEventBytes+1),
	} {
		if _, err := Read(strings.NewReader(file)); !errors.Is(err, errEvent) {
			t.Errorf("%s: %v", name, err)
		}
	}
	failure := `{"type":"MAP_ATTEMPT_FAILED","event":{"e":{"error":"` + strings.Repeat("x", maxTextBytes/8) + `"}}}` + "\n"
	job, err := Read(strings.NewReader("Avro-Json\n{}\n" + strings.Repeat(failure, 9) + `{"type":"JOB_KILLED","event":{"e":{}}}`))
	if err != nil || len(job.Attempts) != 8 || job.State != "KILLED" {
		t.Errorf("a job with long errors: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(binaryFile)
	f.Add(jsonFile)
	f.Fuzz(func(t *testing.T, file string) {
		if job, err := Read(strings.NewReader(file)); err == nil && job.State == "" {
			t.Errorf("a job without an end: %+v", job)
		}
	})
}
