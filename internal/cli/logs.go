package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logfetch"
)

func newLogs() *cobra.Command {
	const retries = "a node that does not answer is named in the error, and the other logs are still printed"
	options := []option{
		{name: "applicationId", value: "ID", help: "print an application's logs", do: printLogs, complete: anyApps},
		{name: "applicationAttemptId", value: "ID", help: "print only one attempt's", do: printLogs, complete: liveAttempts},
		{name: "containerId", value: "ID", help: "print only one container's", do: printLogs, complete: liveContainers},
		{name: "am", value: "ATTEMPT,...", help: "only the masters of these attempts: numbers from 1, -1 for the latest, or ALL"},
		{name: "nodeAddress", value: "HOST:PORT", help: "only what one node ran", complete: nodeNames},
		{name: "log_files", alias: "logFiles", value: "NAME,...", help: "only the files with these names"},
		{name: "log_files_pattern", value: "PATTERN,...", help: "only the files whose names hold a match of one of these regular expressions"},
		{name: "size", value: "BYTES", help: "only the first so many bytes of each file, or the last if negative"},
		{name: "follow", help: "go on printing until the application, or the container, has ended"},
		{name: "out", value: "FOLDER", help: "write FOLDER/NODE/CONTAINER instead of printing"},
		{name: "appOwner", value: "USER", help: "whose aggregated logs to look in, if the ResourceManager does not know"},
		{name: "show_application_log_info", help: "list the containers that have logs"},
		{name: "show_container_log_info", help: "list their files"},
		{name: "list_nodes", help: "list the nodes that have logs"},
		{name: "size_limit_mb", value: "-1", help: "lift Hadoop's limit on the total; Bobbin has none"},
		{name: "client_max_retries", refusal: retries},
		{name: "client_retry_interval_ms", refusal: retries},
		{name: "clusterId", refusal: noFederation},
	}
	var names []string
	for _, o := range options {
		names = append(names, o.name)
	}
	for i := range options {
		options[i].with = names
	}
	return asYarn(&cobra.Command{
		Use:   "logs",
		Short: "Print the logs of an application, running or ended",
		Example: `  bobbin logs -applicationId application_1700000000000_0007
  bobbin logs -applicationId application_1700000000000_0007 -am -1 -size -4096
  bobbin logs -containerId container_1700000000000_0007_01_000002 -log_files stderr --follow`,
	}, options...)
}

// logViews are the ways to show logs, of which there is at most one.
var logViews = []string{"show_application_log_info", "show_container_log_info", "list_nodes", "follow", "out"}

func printLogs(c *yarnCall) error {
	if views := slices.DeleteFunc(slices.Clone(logViews), func(name string) bool { return !c.has(name) }); len(views) > 1 {
		return fmt.Errorf("-%s does not go with -%s", views[1], views[0])
	}
	if c.has("size_limit_mb") && c.value("size_limit_mb") != "-1" {
		return errors.New("-size_limit_mb can only be -1, since Bobbin sets no limit on the total: cut each file with -size")
	}
	q, err := c.logQuery()
	if err != nil {
		return err
	}
	fetch, err := logfetch.Begin(c.ctx, c.cluster, q)
	if err != nil {
		return err
	}
	switch {
	case c.has("follow"):
		err = fetch.Follow(c.ctx, &logFollower{call: c})
	case c.has("show_application_log_info") || c.has("show_container_log_info") || c.has("list_nodes"):
		err = fetch.Once(c.ctx, &logLister{call: c, ended: fetch.Ended, seen: map[string]bool{}})
	default:
		printer := &logPrinter{call: c, begun: map[id.Container]bool{}}
		err = errors.Join(fetch.Once(c.ctx, printer), printer.close())
	}
	if c.out.Flush() != nil {
		err = nil // the caller's own Flush reports it
	}
	return err
}

func (c *yarnCall) logQuery() (q logfetch.Query, err error) {
	q = logfetch.Query{Owner: c.value("appOwner"), Config: c.config, SizeBytes: math.MaxInt64}
	if err := c.logSubject(&q); err != nil {
		return q, err
	}
	if c.has("nodeAddress") {
		if q.Node, err = id.ParseNode(strings.TrimSpace(c.value("nodeAddress"))); err != nil {
			return q, err
		}
	}
	if c.has("size") {
		if q.SizeBytes, err = strconv.ParseInt(strings.TrimSpace(c.value("size")), 10, 64); err != nil {
			return q, fmt.Errorf("-size takes a number of bytes, such as 4096 or -4096, and not %q", c.value("size"))
		}
	}
	for _, item := range c.list("am") {
		n, err := strconv.ParseInt(item, 10, 32)
		switch {
		case strings.EqualFold(item, "ALL"):
			n = logfetch.EveryMaster
		case err != nil || n < 1 && n != logfetch.LatestMaster:
			return q, fmt.Errorf("-am takes attempts' numbers from 1, -1 for the latest, or ALL, and not %q", item)
		}
		q.Masters = append(q.Masters, int32(n))
	}
	q.Files, err = c.logFiles()
	return q, err
}

// logSubject reads the ids. Each implies the one above it, and must agree with it.
func (c *yarnCall) logSubject(q *logfetch.Query) (err error) {
	if c.has("containerId") {
		if q.Container, err = id.ParseContainer(strings.TrimSpace(c.value("containerId"))); err != nil {
			return err
		}
		q.App, q.Attempt = q.Container.App(), q.Container.Attempt
	}
	if c.has("applicationAttemptId") {
		if q.Attempt, err = id.ParseAttempt(strings.TrimSpace(c.value("applicationAttemptId"))); err != nil {
			return err
		} else if c.has("containerId") && q.Container.Attempt != q.Attempt {
			return fmt.Errorf("%v is not a container of %v", q.Container, q.Attempt)
		}
		q.App = q.Attempt.App
	}
	if !c.has("applicationId") {
		return nil
	}
	switch q.App, err = c.app("applicationId"); {
	case err != nil || q.Attempt.App == q.App:
	case c.has("containerId"):
		err = fmt.Errorf("%v is not a container of %v", q.Container, q.App)
	case c.has("applicationAttemptId"):
		err = fmt.Errorf("%v is not an attempt of %v", q.Attempt, q.App)
	}
	return err
}

// logFiles returns nil for all files.
func (c *yarnCall) logFiles() (*regexp.Regexp, error) {
	names, patterns := c.list("log_files"), c.list("log_files_pattern")
	if len(names)+len(patterns) == 0 || slices.Contains(names, "ALL") || slices.Contains(names, ".*") {
		return nil, nil
	}
	for i, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("-log_files_pattern: %w", err)
		}
		patterns[i] = "(?:" + pattern + ")"
	}
	for _, name := range names {
		patterns = append(patterns, "^"+regexp.QuoteMeta(name)+"$")
	}
	return regexp.Compile(strings.Join(patterns, "|"))
}
