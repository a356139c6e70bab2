package protocol

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Cause is a kind of refusal that callers act on. Test for one with errors.Is.
type Cause uint8

// The causes. Package wire gives each the exception class that Java clients expect.
const (
	ErrInvalid          Cause = iota // any refusal that calls for no particular action
	ErrUnknownApp                    // no such application
	ErrUnknownAttempt                // no such attempt; a master that hears this must exit
	ErrUnknownContainer              // no such container
	ErrNotRegistered                 // the master must register again, and repeat its asks
	ErrOutOfStep                     // a master's call does not follow from its last one
	ErrBadRequest                    // no container could ever match the request
	ErrBadRelease                    // the container is another application's
	ErrBadToken                      // forged, expired or used before
	ErrStaleGrant                    // the grant's lease is not the node's
	ErrUnknownService                // the node has no such auxiliary service
	ErrNotReady                      // the daemon is starting, stopping or busy; try again shortly
	ErrDenied                        // the caller may not do this
	ErrStandby                       // the manager is not the active one; try another
)

var causes = names[Cause]{
	"invalid request", "unknown application", "unknown attempt", "unknown container", "master not registered",
	"master out of step", "invalid resource request", "invalid release", "invalid token", "stale grant",
	"unknown auxiliary service", "node not ready", "access denied", "standby manager",
}

func (c Cause) Error() string { return causes.of(c) }

// Refusal is an answer of "no". It tells the caller that the call arrived and
// changed nothing, which a broken connection does not.
type Refusal struct {
	Cause   Cause
	Message string
}

// Refuse returns a *Refusal with a formatted message.
func Refuse(cause Cause, format string, args ...any) error {
	return &Refusal{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap returns the cause.
func (r *Refusal) Unwrap() error { return r.Cause }

// Clip bounds text to limitBytes by dropping its middle, since the start of a
// diagnostic names the cause and its end holds the last words of a process.
func Clip(text string, limitBytes int) string {
	const gap = "\n[...]\n"
	if len(text) <= limitBytes {
		return text
	}
	keep := max(limitBytes-len(gap), 0) / 2
	head, tail := keep, len(text)-keep
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return strings.Join([]string{text[:head], text[tail:]}, gap)
}
