"""A Django project with an N+1 query, on the PostgreSQL whose socket lies in $DATABASE."""

import os

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

settings.configure(
    SECRET_KEY="test", ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__,
    MIDDLEWARE=["hotwalk.django.Middleware", "django.middleware.common.CommonMiddleware"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres",
                           "USER": "postgres", "HOST": os.environ["DATABASE"],
                           "CONN_MAX_AGE": None}})
django.setup()


class Customer(models.Model):
    id = models.AutoField(primary_key=True)

    class Meta:
        app_label = "shop"


class Order(models.Model):
    id = models.AutoField(primary_key=True)
    customer = models.ForeignKey(Customer, models.CASCADE)

    class Meta:
        app_label = "shop"


def orders(request):
    return HttpResponse(str([order.customer.id for order in Order.objects.all()]))


def customer(request, number):
    return HttpResponse(str(Customer.objects.get(id=number).id))


def export(request):
    return StreamingHttpResponse(str(Order.objects.count()) for _ in range(2))


urlpatterns = [path("orders/", orders), path("customers/<int:number>/", customer),
               path("export/", export)]
application = get_wsgi_application()

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        editor.create_model(Customer)
        editor.create_model(Order)
    for _ in range(50):
        Order.objects.create(customer=Customer.objects.create())
