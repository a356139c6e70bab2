package shuffle

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// request is what a query asks for. Parameters that it lacks, such as Tez's dag, are ignored.
type request struct {
	job       string
	reduce    int
	maps      []string
	keepAlive bool
}

func parseRequest(rawQuery string) (r request, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return r, err
	}
	for _, list := range query["map"] {
		r.maps = append(r.maps, strings.FieldsFunc(list, func(c rune) bool { return c == ',' })...)
	}
	jobs, reduces, keepAlive := query["job"], query["reduce"], query["keepAlive"]
	switch {
	case len(r.maps) == 0 || len(jobs) == 0 || len(reduces) == 0:
		return r, errors.New("the parameters job, map and reduce are required")
	case len(jobs) > 1 || len(reduces) > 1:
		return r, errors.New("job and reduce may each be given only once")
	}
	if r.reduce, err = strconv.Atoi(reduces[0]); err != nil || r.reduce < 0 {
		return r, errors.New("reduce is not a partition's number")
	}
	for _, name := range r.maps {
		if name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
			return r, errors.New("map is not a list of attempts' ids")
		}
	}
	r.job, r.keepAlive = jobs[0], len(keepAlive) == 1 && strings.EqualFold(keepAlive[0], "true")
	return r, nil
}
