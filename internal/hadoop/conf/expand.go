package conf

import (
	"errors"
	"os"
	"os/user"
	"strconv"
	"strings"
)

const (
	maxSubstitutions = 100
	maxExpandedBytes = 1 << 20
)

// builtIn holds those of Hadoop's defaults and launch-script properties that
// real files refer to without setting them.
var builtIn = map[string]string{
	"fs.defaultFS":                             "file:///",
	"hadoop.home.dir":                          "${env.HADOOP_HOME}",
	"hadoop.log.dir":                           "${env.HADOOP_LOG_DIR:-${hadoop.tmp.dir}/logs}",
	"hadoop.tmp.dir":                           "/tmp/hadoop-${user.name}",
	"java.io.tmpdir":                           "/tmp",
	"user.home":                                "${env.HOME}",
	"yarn.home.dir":                            "${env.HADOOP_YARN_HOME}",
	"yarn.log.dir":                             "${env.YARN_LOG_DIR:-${hadoop.log.dir}}",
	"yarn.nodemanager.hostname":                loopback,
	"yarn.nodemanager.local-dirs":              "${hadoop.tmp.dir}/nm-local-dir",
	"yarn.resourcemanager.hostname":            loopback,
	"yarn.scheduler.maximum-allocation-mb":     "8192",
	"yarn.scheduler.maximum-allocation-vcores": "4",
	"yarn.scheduler.minimum-allocation-mb":     "1024",
	"yarn.scheduler.minimum-allocation-vcores": "1",
	"yarn.timeline-service.hostname":           loopback,
}

var errCycle = errors.New("its ${...} variables refer to each other without end, or grow too large: break the cycle")

// expand replaces each ${variable} that has a value, innermost first, and
// leaves the others as they are. On an error it returns the value unexpanded.
// The caller holds c.mu.
func (c *Config) expand(value string) (string, error) {
	text, substitutions := value, 0
	for from := 0; ; {
		start, end := nextVariable(text, from)
		if start < 0 {
			return text, nil
		}
		replacement, ok := c.variable(text[start+len("${") : end-len("}")])
		if !ok {
			from = end
			continue
		}
		text, from = text[:start]+replacement+text[end:], 0
		if substitutions++; substitutions > maxSubstitutions || len(text) > len(value)+maxExpandedBytes {
			return value, errCycle
		}
	}
}

// nextVariable finds a ${name} whose name has no space or dollar sign.
func nextVariable(text string, from int) (start, end int) {
	for {
		i := strings.Index(text[from:], "${")
		if i < 0 {
			return -1, -1
		}
		start, from = from+i, from+i+len("${")
		if n := strings.IndexAny(text[from:], "}$ "); n > 0 && text[from+n] == '}' {
			return start, from + n + 1
		}
	}
}

func (c *Config) variable(name string) (string, bool) {
	if name, ok := strings.CutPrefix(name, "env."); ok {
		return environment(name)
	}
	if p, ok := c.properties[name]; ok {
		if _, asked := c.asked[name]; !asked {
			c.asked[name] = builtIn[name]
		}
		return Trim(p.Value), true
	}
	switch name {
	case "user.name":
		return userName(), true
	case "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	}
	value, ok := builtIn[name]
	return value, ok
}

// environment reads NAME, NAME-default or NAME:-default as a shell would.
func environment(spec string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(spec, "-")
	name, orEmpty := strings.CutSuffix(name, ":")
	value, set := os.LookupEnv(name)
	if hasFallback && (!set || orEmpty && value == "") {
		return fallback, true
	}
	return value, set
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
}
