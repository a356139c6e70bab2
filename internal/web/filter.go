package web

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// parseFilter reads the query of a listing of applications.
func parseFilter(query url.Values) (manager.Filter, error) {
	var errs []error
	number := func(name string, least int64) int64 {
		if query.Get(name) == "" {
			return 0
		}
		n, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || n < least {
			errs = append(errs, fmt.Errorf("%s must be a whole number of at least %d", name, least))
		}
		return n
	}
	span := func(name string) manager.Span {
		s := manager.Span{Begin: number(name+"Begin", 0), End: number(name+"End", 0)}
		if s.End != 0 && s.End < s.Begin {
			errs = append(errs, fmt.Errorf("%sEnd must not be before %[1]sBegin", name))
		}
		return s
	}
	f := manager.Filter{
		Users:     items(query, "user"),
		Queues:    items(query, "queue"),
		Types:     items(query, "applicationTypes"),
		Tags:      items(query, "applicationTags"),
		Name:      query.Get("name"),
		Submitted: span("startedTime"),
		Finished:  span("finishedTime"),
		Limit:     int(number("limit", 1)),
	}
	for _, name := range items(query, "state", "states") {
		state, err := protocol.ParseAppState(name)
		f.States, errs = append(f.States, state), append(errs, err)
	}
	for _, name := range items(query, "finalStatus") {
		outcome, err := protocol.ParseOutcome(name)
		f.Outcomes, errs = append(f.Outcomes, outcome), append(errs, err)
	}
	return f, errors.Join(errs...)
}

// items gathers a list that may be given with commas, or by repeating its parameter.
func items(query url.Values, names ...string) (list []string) {
	for _, name := range names {
		for item := range strings.SplitSeq(strings.Join(query[name], ","), ",") {
			if item = strings.TrimSpace(item); item != "" {
				list = append(list, item)
			}
		}
	}
	return list
}
