package id

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseApp reads an id such as application_1700000000000_0007.
func ParseApp(s string) (App, error) {
	n, ok := numbers(s, "application_", 63, 31)
	if !ok {
		return App{}, malformed(s, "an application", "application_1700000000000_0007")
	}
	return App{Cluster: n[0], Seq: int32(n[1])}, nil
}

// ParseAttempt reads an id such as appattempt_1700000000000_0007_000001.
func ParseAttempt(s string) (Attempt, error) {
	n, ok := numbers(s, "appattempt_", 63, 31, 31)
	if !ok {
		return Attempt{}, malformed(s, "an attempt", "appattempt_1700000000000_0007_000001")
	}
	return attemptOf(n), nil
}

// ParseContainer reads an id such as container_1700000000000_0007_01_000002,
// or container_e03_1700000000000_0007_01_000002 with an epoch.
func ParseContainer(s string) (Container, error) {
	if n, ok := numbers(s, "container_e", 63-countBits, 63, 31, 31, countBits); ok {
		return NewContainer(attemptOf(n[1:]), n[0], n[4]), nil
	}
	if n, ok := numbers(s, "container_", 63, 31, 31, countBits); ok {
		return NewContainer(attemptOf(n), 0, n[3]), nil
	}
	return Container{}, malformed(s, "a container", "container_1700000000000_0007_01_000002")
}

// ParseNode reads host:port.
func ParseNode(s string) (Node, error) {
	if i := strings.LastIndexByte(s, ':'); i > 0 {
		if port, err := strconv.ParseUint(s[i+1:], 10, 16); err == nil {
			return Node{Host: strings.Trim(s[:i], "[]"), Port: int32(port)}, nil
		}
	}
	return Node{}, malformed(s, "a node", "worker1:45454")
}

func attemptOf(n []int64) Attempt {
	return Attempt{App: App{Cluster: n[0], Seq: int32(n[1])}, Seq: int32(n[2])}
}

// numbers reads what follows prefix as unsigned numbers of the given widths,
// joined by underscores.
func numbers(s, prefix string, bits ...int) ([]int64, bool) {
	rest, ok := strings.CutPrefix(s, prefix)
	fields := strings.SplitN(rest, "_", len(bits))
	if !ok || len(fields) != len(bits) {
		return nil, false
	}
	values := make([]int64, len(bits))
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, bits[i])
		if err != nil {
			return nil, false
		}
		values[i] = int64(n)
	}
	return values, true
}

func malformed(s, what, example string) error {
	return fmt.Errorf("%q is not %s id: one looks like %s", s, what, example)
}
