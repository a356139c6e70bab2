//go:build compat

package compat

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestYarnAPIClient(t *testing.T) {
	t.Parallel()
	python := command(t, "python3", "-B", testdata(t, "python", "drive.py"), up(t).web)
	python.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(peers, "yarnapi"), "NO_PROXY=*")
	wantText(t, run(t, 0, python).stdout, `manager ACTIVE
node healthy True
found from python UNDEFINED 2048
allocated 2048
accepted 1
queue 25 True None
master True 1 RUNNING 2048 True
steered 7 root.default
expires 2100-06
ended KILLED KILLED
unknown True
`)
}

func TestLivysCalls(t *testing.T) {
	t.Parallel()
	c := up(t)
	submitSleeper(t, c.web, `"application-name":"other","application-type":"SPARK"`)
	submitSleeper(t, c.web, `"application-name":"batch","application-type":"SPARK","application-tags":{"tag":["livy-batch-0-AbC"]}`)
	c.await(t, "batch", func(a app) bool { return a.AMContainerLogs != "" })

	said := run(t, 0, java(t, c.conf, "Gateway", "livy-batch-0-AbC")).stdout
	wantText(t, said, "found ACCEPTED UNDEFINED\nhas text true\nlogs http://", "no second attempt\nended KILLED KILLED\n")
	logs, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(said))
	must(t, err)
	if logs.Body.Close(); logs.StatusCode != http.StatusOK {
		t.Errorf("the address of the master's logs answers %s", logs.Status)
	}
	c.await(t, "other", func(a app) bool { return a.State == "ACCEPTED" })
}
