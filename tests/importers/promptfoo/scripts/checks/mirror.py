def mirrored(text):
    return text[::-1]
