package streaming

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// maxVariableBytes is a little under what Linux allows one variable.
const maxVariableBytes = 120 << 10

// runner is what a job's commands have in common.
type runner struct {
	keys           map[string]string
	truncateBytes  int
	variables      []string // the user's own, as NAME=VALUE
	reporterPrefix []byte
	mustExitZero   bool
}

func loadRunner(c task.Config, r *conf.Reader) *runner {
	run := &runner{
		keys:           map[string]string{task.ReducesKey: strconv.Itoa(c.Reduces)},
		truncateBytes:  maxVariableBytes,
		reporterPrefix: c.Exact("stream.stderr.reporter.prefix", "reporter:"),
		mustExitZero:   r.Bool(mustExitZeroKey, true),
	}
	for _, p := range c.Keys.All() {
		if !isCredential(p.Key) {
			run.keys[p.Key] = p.Value
		}
	}
	if limit := int(r.Int("stream.jobconf.truncate.limit", -1, -1, 1<<31-1)); limit >= 0 {
		run.truncateBytes = min(limit, maxVariableBytes)
	}
	for pair := range strings.FieldsSeq(r.String("stream.addenvironment", "")) {
		if strings.Contains(pair, "=") {
			run.variables = append(run.variables, pair)
		}
	}
	variables, err := url.ParseQuery(r.String(variablesKey, ""))
	if err != nil {
		r.Fail(variablesKey, "use -cmdenv to set it")
	}
	for name := range variables {
		run.variables = append(run.variables, name+"="+variables.Get(name))
	}
	return run
}

// isCredential picks out the keys of file systems that a script's `env` should not print.
func isCredential(key string) bool {
	return strings.HasPrefix(key, "fs.") && (strings.Contains(key, "secret") || strings.Contains(key, "token") || strings.Contains(key, "password"))
}

// environment returns a command's variables. They include every key of the job
// and the task, under its old name too, with _ for all but letters and digits.
func (run *runner) environment(t *task.Task, part *input.Part) []string {
	own := map[string]string{
		"mapreduce.job.id":          t.JobID,
		"mapreduce.job.local.dir":   t.LocalDirs[0],
		"mapreduce.job.maps":        strconv.Itoa(t.Maps),
		"mapreduce.task.attempt.id": t.AttemptID,
		"mapreduce.task.id":         taskID(t.AttemptID),
		"mapreduce.task.ismap":      strconv.FormatBool(t.IsMap),
		"mapreduce.task.output.dir": hadoopLocation(t.WorkOutput),
		"mapreduce.task.partition":  strconv.Itoa(t.Index),
	}
	if part != nil {
		own["mapreduce.map.input.file"] = hadoopLocation(part.Location)
		own["mapreduce.map.input.start"] = strconv.FormatInt(part.Offset, 10)
		own["mapreduce.map.input.length"] = strconv.FormatInt(part.SizeBytes, 10)
	}
	env := os.Environ() // of two with one name, the later counts
	add := func(key, value string) {
		if !strings.ContainsRune(value, 0) {
			env = append(env, strings.Map(variableRune, key)+"="+value[:min(len(value), run.truncateBytes)])
		}
	}
	for _, keys := range []map[string]string{run.keys, own} {
		for key, value := range keys {
			add(key, value)
		}
	}
	for old, today := range task.RenamedKeys() {
		if value := cmp.Or(own[today], run.keys[today]); value != "" {
			add(old, value)
		}
	}
	env = append(append(env, "PWD="+t.WorkDir), run.variables...)
	// Shipped files are links, each into a folder of its own, and Python looks for
	// a script's modules where the link leads.
	modules := append(filepath.SplitList(lookUp(env, "PYTHONPATH")), t.WorkDir)
	return append(env, "PYTHONPATH="+strings.Join(modules, string(filepath.ListSeparator)))
}

func lookUp(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func variableRune(c rune) rune {
	if '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' {
		return c
	}
	return '_'
}

func taskID(attemptID string) string {
	return "task" + strings.TrimPrefix(attemptID[:max(strings.LastIndexByte(attemptID, '_'), 0)], "attempt")
}

// hadoopLocation writes a local file as Hadoop does, with one slash.
func hadoopLocation(location string) string {
	if path, local := strings.CutPrefix(location, "file:///"); local {
		return "file:/" + path
	}
	return location
}
