// Package compat tests Bobbin against the real Hadoop and Spark. Run it with
// `make compat`, which installs them first; RUN=pattern picks tests.
package compat
