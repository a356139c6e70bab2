//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// restAnswer is an answer, with its fields by path, such as .apps.app[].id.
type restAnswer struct {
	status    int
	exception string
	text      string
	types     map[string]string
	values    map[string][]string
}

type restAnswers map[string]restAnswer

// ask sends a request such as "PUT /ws/v1/cluster/apps" as the user ann.
func ask(t *testing.T, web, line, body string) restAnswer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, web+path, strings.NewReader(body))
	must(t, err)
	request.URL.RawQuery += "&user.name=ann"
	request.Header.Set("Accept", "application/json, text/plain")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	a := restAnswer{status: response.StatusCode, text: string(text), types: map[string]string{}, values: map[string][]string{}}
	var object map[string]any
	if json.Unmarshal(text, &object) == nil {
		a.note("", object)
	}
	a.exception = strings.Join(a.values[".RemoteException.javaClassName"], "")
	return a
}

func (a restAnswer) note(path string, value any) {
	a.types[path] = fmt.Sprintf("%T", value)
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			a.note(path+"."+name, field)
		}
	case []any:
		for _, element := range value {
			a.note(path+"[]", element)
		}
	case float64:
		a.values[path] = append(a.values[path], fmt.Sprintf("%.3g", value))
	default:
		a.values[path] = append(a.values[path], fmt.Sprint(value))
	}
}

// likeness says how two sets of answers may differ. Each list has the ends of paths.
type likeness struct {
	onlyHadoop, onlyBobbin string // with all that is beneath them
	sameValue              string
}

// compare reports every other difference, and returns the parts of onlyHadoop that it met.
func (l likeness) compare(t *testing.T, hadoop, bobbin restAnswers) (met []string) {
	t.Helper()
	find := func(list, path string) string {
		for end := range strings.FieldsSeq(list) {
			if strings.HasSuffix(path, "."+end) {
				return end
			}
		}
		return ""
	}
	// lacking lists the paths of a that b lacks, although it has their parents.
	lacking := func(a, b restAnswer) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(a.types)), func(path string) bool {
			return b.types[path] != "" || path != "" && b.types[path[:strings.LastIndexAny(path, ".[")]] == ""
		})
	}
	for _, name := range slices.Sorted(maps.Keys(hadoop)) {
		theirs, ours := hadoop[name], bobbin[name]
		if ours.status != theirs.status || ours.exception != theirs.exception {
			t.Errorf("%s: Bobbin answers %d %.300s, but Hadoop %d %.300s", name, ours.status, ours.text, theirs.status, theirs.text)
			continue
		}
		for _, path := range lacking(theirs, ours) {
			if met = append(met, find(l.onlyHadoop, path)); met[len(met)-1] == "" {
				t.Errorf("%s: Bobbin leaves out %s", name, path)
			}
		}
		for _, path := range lacking(ours, theirs) {
			if find(l.onlyBobbin, path) == "" {
				t.Errorf("%s: Hadoop has no %s", name, path)
			}
		}
		for path, kind := range theirs.types {
			these, those := slices.Sorted(slices.Values(ours.values[path])), slices.Sorted(slices.Values(theirs.values[path]))
			if ours.types[path] != "" && (ours.types[path] != kind || find(l.sameValue, path) != "" && !slices.Equal(these, those)) {
				t.Errorf("%s: %s is %s %v from Bobbin, but %s %v from Hadoop", name, path, ours.types[path], these, kind, those)
			}
		}
	}
	return met
}

// submitSleeper submits, with some further fields, a master that says hello and never registers.
func submitSleeper(t *testing.T, web, fields string) (app string) {
	t.Helper()
	app = strings.Join(ask(t, web, "POST /ws/v1/cluster/apps/new-application", "").values[".application-id"], "")
	if a := ask(t, web, "POST /ws/v1/cluster/apps", `{"application-id":"`+app+`","resource":{"memory":1024,"vCores":1},
		"am-container-spec":{"commands":{"command":"echo hello ><LOG_DIR>/stdout; sleep 300"}},`+fields+`}`); a.status != http.StatusAccepted {
		t.Fatalf("%s answers a submission with %d %s", web, a.status, a.text)
	}
	return app
}
