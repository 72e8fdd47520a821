module basket
  implicit none
  private
  public :: fill
contains
  integer function weigh(total, item)
    integer, intent(in) :: total, item
    weigh = ieor(ishft(total, 3), ishft(total, -5)) + iand(item, 255)
  end function

  integer function fill(count)
    integer, intent(in) :: count
    integer :: item
    fill = 0
    do item = 1, count
      fill = weigh(fill, item)
    end do
  end function
end module

program shop
  use basket
  print *, fill(100000000 + command_argument_count())
end program
