"""Which call mattered?"""
