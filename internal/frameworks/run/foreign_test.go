package run

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/bobbin-cluster/bobbin/client"
)

func TestTheResultSurvivesTheLossOfTheJournal(t *testing.T) {
	for _, c := range []struct {
		final client.Report
		want  *Result
	}{
		{client.Report{Outcome: client.Succeeded}, &Result{Summary: "2 tasks succeeded"}},
		{
			client.Report{Outcome: client.Failed, Diagnostics: "task 1 failed\n" + fmt.Sprintf(codeLine, 3) + "its last words\n" + fmt.Sprintf(codeLine, 0)},
			&Result{Code: 3, Summary: "task 1 failed"},
		},
		{client.Report{Outcome: client.Failed, Diagnostics: "task 1 could not start\n`bobbin run` exits with 126."}, &Result{Code: 126, Summary: "task 1 could not start"}},
		{client.Report{Outcome: client.Failed, Diagnostics: "the master was killed"}, nil},
	} {
		if got := resultIn(c.final, Spec{Plan: Plan{Tasks: 2}}); !reflect.DeepEqual(got, c.want) {
			t.Errorf("from %q got %+v, want %+v", c.final.Diagnostics, got, c.want)
		}
	}
}

func TestAPortableJobShipsItsMaster(t *testing.T) {
	program := client.File{Name: programName, URL: "hdfs://namenode/staged/bobbin"}
	app, err := Spec{Command: client.Command{Args: []string{"true"}}, Portable: &Portable{Program: program}}.Application(nil)
	if err != nil || !slices.Equal(app.Master.Args, []string{"./bobbin", MasterCommand, "true"}) || !slices.Equal(app.Master.Files, []client.File{program}) {
		t.Errorf("got %+v and %v", app.Master, err)
	}
}
