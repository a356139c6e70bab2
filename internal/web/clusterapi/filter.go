package clusterapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

var filterParameters = []string{
	"state", "states", "finalStatus", "user", "queue", "name", "applicationTypes", "applicationTags",
	"startedTimeBegin", "startedTimeEnd", "finishedTimeBegin", "finishedTimeEnd", "limit", "deSelects",
}

// parseFilter reads the query of a listing of applications.
func parseFilter(query url.Values) (manager.Filter, error) {
	var errs []error
	number := func(name string, least int64) int64 {
		if query.Get(name) == "" {
			return 0
		}
		n, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || n < least {
			errs = append(errs, rest.BadRequest("%s must be a whole number of at least %d", name, least))
		}
		return n
	}
	span := func(name string) manager.Span {
		s := manager.Span{Begin: number(name+"Begin", 0), End: number(name+"End", 0)}
		if s.End != 0 && s.End < s.Begin {
			errs = append(errs, rest.BadRequest("%sEnd must not be before %[1]sBegin", name))
		}
		return s
	}
	f := manager.Filter{
		Users:     rest.Items(query, "user"),
		Queues:    rest.Items(query, "queue"),
		Types:     rest.Items(query, "applicationTypes"),
		Tags:      rest.Items(query, "applicationTags"),
		Name:      query.Get("name"),
		Submitted: span("startedTime"),
		Finished:  span("finishedTime"),
		Limit:     int(number("limit", 1)),
	}
	var stateErr, outcomeErr error
	f.States, stateErr = rest.ParseItems(query, protocol.ParseAppState, "state", "states")
	f.Outcomes, outcomeErr = rest.ParseItems(query, protocol.ParseOutcome, "finalStatus")
	return f, cmp.Or(append(errs, stateErr, outcomeErr)...)
}

// deselection is the fields of an application that a caller does not want.
type deselection []string

func parseDeselection(query url.Values) (deselection, error) {
	known := []string{"resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"}
	return rest.ParseItems(query, func(name string) (string, error) {
		if !slices.Contains(known, name) {
			return "", fmt.Errorf("%q cannot be deselected: use any of %s", name, strings.Join(known, ", "))
		}
		return name, nil
	}, "deSelects")
}

func unlessIn[T any](d deselection, name string, value T) *T {
	if slices.Contains(d, name) {
		return nil
	}
	return &value
}
