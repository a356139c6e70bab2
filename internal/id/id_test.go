package id

import (
	"fmt"
	"testing"
)

func roundTrip[T interface {
	comparable
	fmt.Stringer
}](t *testing.T, parse func(string) (T, error), text string, want T) {
	t.Helper()
	if got := want.String(); got != text {
		t.Errorf("String() = %s, want %s", got, text)
	}
	if got, err := parse(text); err != nil || got != want {
		t.Errorf("parse(%s) = %v, %v", text, got, err)
	}
}

func TestTextForms(t *testing.T) {
	app := App{Cluster: 1700000000000, Seq: 7}
	attempt := Attempt{App: app, Seq: 1}
	roundTrip(t, ParseApp, "application_1700000000000_0007", app)
	roundTrip(t, ParseApp, "application_5_123456", App{Cluster: 5, Seq: 123456})
	roundTrip(t, ParseAttempt, "appattempt_1700000000000_0007_000001", attempt)
	roundTrip(t, ParseContainer, "container_1700000000000_0007_01_000002", NewContainer(attempt, 0, 2))
	roundTrip(t, ParseContainer, "container_e03_1700000000000_0007_01_000002", Container{attempt, 3<<40 + 2})
	roundTrip(t, ParseNode, "worker1:45454", Node{"worker1", 45454})
	roundTrip(t, ParseNode, "::1:80", Node{"::1", 80})
}

func TestMalformedIDsAreRefused(t *testing.T) {
	for _, s := range []string{
		"", "application_1", "application_1_2_3", "application_1_-2", "application_1_+2", "application_1_2147483648",
		"application_1_2/..", "appattempt_1_2", "container_1_2_3", "container_e_1_2_3_4", "container_1_2_3_1099511627776",
		":80", "host:65536",
	} {
		_, app := ParseApp(s)
		_, attempt := ParseAttempt(s)
		_, container := ParseContainer(s)
		_, node := ParseNode(s)
		if app == nil || attempt == nil || container == nil || node == nil {
			t.Errorf("%q was accepted: %v, %v, %v, %v", s, app, attempt, container, node)
		}
	}
}
