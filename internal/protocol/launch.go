package protocol

import (
	"net/url"
	"time"
)

// Launch says how to run a container.
type Launch struct {
	// Command and the values in Env are shell text with Hadoop's placeholders,
	// not an argument list.
	Command     []string
	Env         []Variable
	Files       []File
	Credentials []byte // a token file, in one of Hadoop's formats
	Services    []ServiceData
	ACLs        ACLs
}

// Variable is one entry of a container's environment.
type Variable struct {
	Name, Value string
}

// File is something that a node fetches into a container's working folder.
type File struct {
	Name       string // of the link in the working folder; may hold slashes
	Source     url.URL
	Kind       FileKind
	Visibility Visibility
	Pattern    string // for Pattern: which entries to unpack
	SizeBytes  int64
	Modified   time.Time // of the source, to the millisecond; a mismatch is refused
}

// FileKind says whether a File is unpacked.
type FileKind uint8

// The kinds of File, with Hadoop's numbers.
const (
	Archive FileKind = iota + 1
	Plain
	Pattern // a jar that is kept, and partly unpacked beside itself
)

// Visibility says who may share a fetched File.
type Visibility uint8

// The scopes of a File, with Hadoop's numbers.
const (
	Public Visibility = iota + 1
	Private
	Application
)

// ServiceData passes between a container's starter and one of the node's
// auxiliary services.
type ServiceData struct {
	Service string
	Data    []byte
}

// ACLs say who beside its owner may view or change an application, in Hadoop's
// "users groups" form. Empty means nobody.
type ACLs struct {
	View, Modify string
}
