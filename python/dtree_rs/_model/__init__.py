"""Fitted trees and models as plain data, their conditions, and their files."""
